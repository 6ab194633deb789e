"""The traps of each export format that the samples do not show."""

import json

import polars as pl
import pytest

from raterwise import InputError
from raterwise.io import ReadOptions, read, read_questions


def table(columns):
    return pl.DataFrame(columns).write_csv()


def labels(rows):
    return [label for *_, label in rows]


def batch(columns):
    return table({"HITId": "H", "WorkerId": ["a", "b", "c"]} | columns)


def test_mturk_checkboxes_are_tags(rows):
    boxes = {
        "Answer.q.red one": ["true", "TRUE", "false"],
        "Answer.q.b": ["true", "false", "false"],
    }
    assert labels(rows(batch(boxes))) == [["red one", "b"], ["red one"], []]
    assert labels(rows(batch({"Answer.q.on": [True, False, True]}))) == ["true", "false", "true"]
    lists = {"Answer.q.labels": ['["x"]', "[]", '["y"]']}
    assert labels(rows(batch(lists), question="q")) == [["x"], [], ["y"]]
    assert labels(rows(batch({"Answer.q": ["x|y", "x", "y"]}))) == [["x", "y"], ["x"], ["y"]]


def test_mturk_remarks_are_not_a_second_question(rows):
    text = batch({"Answer.q": ["0", "{}", "false"], "Answer.feedback": ["Fun", "{}", None]})
    assert labels(rows(text)) == ["0", "false"]
    assert labels(rows(text, question="feedback")) == ["Fun"]


def test_a_question_about_comments_is_a_question(refusal):
    answers = json.dumps([{"comment_is_rude": "no", "topic": "x"}])
    assert "several questions" in refusal(batch({"Answer.taskAnswers": answers}))


def test_mturk_item_from_an_input(rows):
    text = batch({"Input.url": ["u", "u", "v"], "Answer.q": "x"})
    assert [item for item, *_ in rows(text, item="Input.url")] == ["u", "u", "v"]


def test_mturk_bundles_linked_by_number(rows, refusal):
    shown = {f"Input.{kind}_{n}": f"{kind}{n}" for kind in ("id", "text") for n in (1, 2, 3)}
    answers = json.dumps([{f"tone{n}": {"good": n == 1, "bad": n > 1} for n in (1, 2, 3)}])
    text = batch(shown | {"Answer.taskAnswers": answers})
    assert {(i, x) for i, _, x in rows(text)} == {("id1", "good"), ("id2", "bad"), ("id3", "bad")}
    assert rows(text, item="Input.text")[0][0] == "text1"
    pair = batch({"Input.s1": "A", "Input.s2": "B", "Answer.q1": "x", "Answer.q2": "y"})
    assert "several questions" in refusal(pair)


def test_mturk_batches_with_different_columns(save):
    first = save(batch({"Answer.q.x": True, "Answer.q.y": False}), "1.csv")
    second = save(batch({"Answer.q.x": False, "Answer.q.z": True}), "2.csv")
    assert read([first, second]).rows["label"].to_list() == list("xxxzzz")


def done(user, value, **more):
    return {"completed_by": user, "result": [{"from_name": "q", "value": value}]} | more


def task(*annotations, id=1, **data):
    return {"id": id, "data": data, "annotations": list(annotations)}


def test_label_studio_old_and_enterprise_marks(save):
    yes = {"choices": ["yes"]}
    annotations = [done(1, yes), done(2, yes, skipped=True), done(3, yes, last_action="rejected")]
    annotations.append(done(4, yes, reviews=[{"accepted": False}]))
    old = {"id": 5, "data": {"id": 99}, "completions": annotations, "predictions": [3]}
    found = read(save([old]))
    assert found.rows.rows() == [("5", "1", "yes")]
    assert found.left_out == {"cancelled": 1, "rejected": 2}


def test_label_studio_other_controls(rows, refusal):
    several = task(done(1, {"choices": ["a", "b"]}), done(2, {"choices": ["a"]}), url="u")
    assert rows([several], item="url") == [("u", "1", ["a", "b"]), ("u", "2", ["a"])]
    assert labels(rows([task(done(1, {"taxonomy": [["Bird", "Wren"]]}))])) == ["Bird > Wren"]
    assert "holds points" in refusal([task(done(1, {"x": 1, "y": 2, "keypointlabels": ["eye"]}))])
    assert "holds no answers" in refusal([task()])
    assert "no usable ratings" in refusal([task(done(1, {"rating": 1}, was_cancelled=True))])
    assert "another shape" in refusal([task("oops")])


@pytest.mark.parametrize("flat", [False, True])
def test_label_studio_with_an_installation_each(flat, save):
    paths = []
    for name, first, prefix, answers in [
        ("ana", 1, "0a1b2c3d", "xyx"),
        ("bo", 2, "ffee0011", "xxx"),
    ]:
        tasks = [(first + n, f"/data/upload/6/{prefix}-{n}.jpg", x) for n, x in enumerate(answers)]
        own = {"annotator": 1, "annotation_id": 1, "lead_time": 1}
        records = [
            own | {"id": n, "image": url, "q": x}
            if flat
            else task(done(1, {"choices": [x]}), id=n, image=url)
            for n, url, x in tasks
        ]
        paths.append(save(table(records) if flat else records, name))
    assert read(paths).rows.rows()[1::3] == [("1.jpg", "ana", "y"), ("1.jpg", "bo", "x")]


def test_label_studio_flat_multiple_choice(rows):
    own = {"id": 1, "annotator": [1, 2], "annotation_id": [1, 2], "lead_time": 1}
    text = table(own | {"q": ['{"choices": ["a", "b"]}', "a"], "text": "Hi"})
    assert labels(rows(text)) == [["a", "b"], ["a"]]


def test_toloka_with_few_columns(rows, refusal):
    work = {"INPUT:a": ["x"], "INPUT:b": "y", "OUTPUT:q": "1", "GOLDEN:q": None}
    assert rows(table(work | {"ASSIGNMENT:worker_id": "w"})) == [("x | y", "w", "1")]
    assert "without ASSIGNMENT:worker_id" in refusal(table(work))
    assert "aggregated" in refusal(table(work | {"CONFIDENCE:q": "99%"}))


def test_appen_without_gold_columns(rows):
    text = table(
        {"_unit_id": 1, "_worker_id": [1, 2, 3], "_tainted": ["TRUE", None, "False"]}
        | {"q": list("xxy"), "label": "uploaded"}
    )
    assert rows(text) == [("1", "2", "x"), ("1", "3", "y")]


def test_appen_gold_that_accepts_several_answers(save):
    work = {"_unit_id": [1, 2], "_worker_id": 1, "_golden": "True", "q": "x"}
    found = read(save(table(work | {"q_gold": ["x\ny", "y"]})))
    assert found.gold.rows() == [("2", "y")]
    assert "more than one answer" in found.notes[0]


def test_argilla_from_parquet(tmp_path):
    responses = {"q.responses": [[["x"], []]], "q.responses.users": [["a", "b"]]}
    pl.DataFrame({"id": [7]} | responses).write_parquet(tmp_path / "train")
    assert read(tmp_path / "train").rows.rows() == [("7", "a", ["x"]), ("7", "b", [])]


def test_prodigy_without_annotators(save, refusal):
    line = {"_input_hash": -1, "_task_hash": 2, "options": [], "accept": [0], "answer": "accept"}
    assert "names no annotator" in refusal(line)
    found = read([save(line, "ana.jsonl"), save(line | {"accept": [0, 1]}, "bo.jsonl")])
    assert found.rows.rows() == [("-1", "ana", ["0"]), ("-1", "bo", ["0", "1"])]


def classifications(*values):
    annotations = [json.dumps([{"task": "T0", "value": value}]) for value in values]
    own = {"": 1, "classification_id": 1, "workflow_id": 9, "gold_standard": "NA"}
    return table(own | {"user_name": "u", "annotations": annotations, "subject_ids": "1;2"})


def test_zooniverse_kinds_of_task(rows, refusal):
    assert rows(classifications("Yes", "unknown answer label", None)) == [("1;2", "u", "Yes")]
    survey = [{"choice": "FOX", "answers": {"HOWMANY": "1"}, "filters": {}}]
    assert labels(rows(classifications(survey))) == ["FOX"]
    combo = [{"task": "T1", "value": "No"}, {"task": "T2", "value": "Blue"}]
    assert labels(rows(classifications(combo), question="T2")) == ["Blue"]
    assert "holds points" in refusal(classifications([{"x": 1, "y": 2, "tool": 0}]))


def test_sagemaker_jobs_number_their_items_apart(save, tmp_path):
    response = {"answers": [{"workerId": "w", "answerContent": {"q": {"label": "x"}}}]}
    for job in ("one", "two"):
        save(response, f"{job}/annotations/worker-response/iteration-1/0/t.json")
    merged = [{"datasetObjectId": "0", "consolidatedAnnotation": {}}]
    save(merged, "one/annotations/consolidated-annotation/consolidation-response/t.json")
    assert read(tmp_path).rows["item"].to_list() == ["one/0", "two/0"]
    with pytest.raises(InputError, match="numbered folder"):
        read(save(response, "loose/t.json"))


def test_doccano_forms(save):
    old = [
        save({"id": 1, "data": "Hi", "label": tags}, f"{tags[0]}.jsonl") for tags in (["a"], ["b"])
    ]
    assert read(old).rows.rows() == [("1", "a", "a"), ("1", "b", "b")]
    text = table({"id": [1, 2], "text": "Hi", "label": ["x#y", "x"], "Comments": None})
    assert labels(read(save(text, "ana.csv")).rows.rows()) == [["x", "y"], ["x"]]
    line = {"id": 1, "text": "Hi", "label": [[0, 1, "PER"]], "Comments": []}
    with pytest.raises(InputError, match="pools everybody"):
        read(save(line, "all.jsonl"))


def test_google_forms_with_a_question_for_each_item(rows):
    text = (
        "Timestamp,Your name,Age,Rate this clip,Rate this clip,Anything else?\n"
        "1/2,Ana,31,4,5,No\n1/2,Bo,45,2,,Loud\nMean,,38,3,5,\n"
    )
    assert rows(text, rater="Your name") == [
        ("Rate this clip", "Ana", "4"),
        ("Rate this clip", "Bo", "2"),
        ("Rate this clip (2)", "Ana", "5"),
    ]


def test_google_forms_grids_and_checkboxes(rows, refusal):
    text = "Timestamp,Seen? [A],Seen? [B],Good? [A],Good? [B]\n1/2,x;y,x,1,2\n1/2,y,x,3,4\n"
    assert "one of 'Seen?', 'Good?'" in refusal(text)
    assert labels(rows(text, question="seen?")) == [["x", "y"], ["y"], ["x"], ["x"]]


def test_a_log_that_starts_with_a_timestamp_is_a_plain_table(rows):
    assert rows("Timestamp,Item ID,rater,label\n1/2,1,a,x\n") == [("1", "a", "x")]


def test_qualtrics_loops_with_numeric_codes(rows):
    names = [
        "StartDate",
        "Status",
        "ResponseId",
        "1_Q2.2",
        "2_Q2.2",
        "1_Q3_TEXT",
        "1_T_Page Submit",
    ]
    ids = [json.dumps({"ImportId": f"{name}_QID"}) for name in names]
    lines = [names, ids, ["d", "1", "R_1", *"1111"], ["d", "0", "R_2", "3", "-99", "Hi", "2.5"]]
    assert rows(pl.DataFrame(lines, names, orient="row").write_csv()) == [("1_Q2.2", "R_2", "3")]


def test_qualtrics_legacy(rows):
    text = (
        "\ufeffV1,V2,V3,V4,V5,V6,V7,V8,V9,V10,Q1,Q2,LocationLatitude,\n"
        "ResponseID,ResponseSet,Name,ExternalDataReference,EmailAddress,IPAddress,Status,"
        "StartDate,EndDate,Finished,First?,Second?,LocationLatitude,\n"
        "R_1,Default,,,,,1,d,d,1,1,1,50.1,\nR_2,Default,,,,,0,d,d,1,2,3,50.1,\n"
    )
    assert rows(text) == [("Q1", "R_2", "2"), ("Q2", "R_2", "3")]


def test_two_kinds_of_file_are_not_mixed(save, tmp_path):
    save(batch({"Answer.q": "x"}), "batch.csv")
    save("url\nu\n", "inputs.csv")
    assert len(read(tmp_path).rows) == 3
    save("item,rater,label\n1,a,x\n", "more.csv")
    with pytest.raises(InputError, match="name only the files of one kind"):
        read(tmp_path, ReadOptions())


def test_a_survey_whose_items_share_no_answers(rows, refusal):
    text = "Timestamp,Capital?,River?\n1/2,Rome,Po\n1/2,Milan,Po\n"
    assert "one of 'all', 'Capital?', 'River?'" in refusal(text)
    assert len(rows(text, question="all", layout="raters-by-items")) == 4


def test_named_columns_overrule_a_likeness(rows):
    assert rows("id,text,who,label,Comments\n1,Hi,ana,x,\n", rater="who") == [("1", "ana", "x")]


def test_label_studio_predictions_are_kept_apart(save):
    yes = {"choices": ["yes"]}
    made = {"model_version": "owl", "score": 0.9, "result": done(0, yes)["result"]}
    work = [done(1, yes, parent_prediction=4, lead_time=n) for n in (None, 2.5)]
    found = read(save([task(*work, text="Hi") | {"predictions": [made]}]))
    assert (found.rows.rows(), found.left_out) == (
        [("1", "1", "yes")],
        {"made from a prediction": 1},
    )
    assert found.predictions.rows() == [("1", "owl", "yes", 0.9)]
    assert found.about.items().rows() == [("1", "Hi")]


@pytest.mark.parametrize("people", [(1,), (1, 2)])
def test_an_annotation_exported_twice_is_one(people, save):
    def export(answer, name):
        work = [done(n, {"choices": [answer]}, id=n, created_at=f"0{n}") for n in people]
        return save([task(*work, text="Hi")], name)

    found = read([export("yes", "march.json"), export("no", "may.json")])
    assert found.rows.rows() == [("1", str(n), "no") for n in people]
    assert found.left_out == {"exported twice": len(people)}


def test_every_question_of_an_export_with_its_inputs(save):
    columns = {"Input.text": "Hi", "Answer.p": list("xyx"), "Answer.q": [1, 2, 3]}
    path = save(batch(columns | {"Answer.comment": None, "WorkTimeInSeconds": [5, 6, 7]}))
    found = read_questions(path, ReadOptions(keep="WorkTimeInSeconds"))
    assert [labels(one.rows.rows()) for one in found.values()] == [list("xyx"), list("123")]
    assert found["Answer.q"].about.items().rows() == [("H", "Hi")]
    assert found["Answer.q"].kept.to_series().to_list() == list("567")
    assert found["Answer.q"].roles["Answer.q"] == "answer"


def test_the_later_answer_in_an_export(rows):
    times = [f"Mon May 06 {hour}:00:00 PDT 2019" for hour in (12, 10, 11)]
    text = batch({"WorkerId": "a", "Answer.q": list("xyz"), "SubmitTime": times})
    assert rows(text, repeats="last") == [("H", "a", "x")]


def test_the_items_of_a_survey_by_pattern(save):
    text = "Timestamp,Age,Tea 1,Tea 2,Cups a day\n1/2,30,1,2,2\n1/2,40,2,2,1\n"
    found = read(save(text), ReadOptions(columns="tea*"))
    assert set(found.rows["item"]) == {"Tea 1", "Tea 2"}
    assert found.about.raters().rows() == [("1", "30"), ("2", "40")]


def test_columns_picks_among_an_exports_questions(rows):
    text = batch({"Answer.tone": "good", "Answer.topic": "tea"})
    assert labels(rows(text, columns="*topic")) == ["tea"] * 3


def test_zooniverse_dropdowns_and_early_subjects(rows):
    chosen = [{"task": "T0", "value": [{"select_label": "Bird", "label": "heron", "value": "a1"}]}]
    own = {"classification_id": [1], "user_name": "ana", "workflow_id": 7}
    text = table(own | {"annotations": json.dumps(chosen), "subject_data": '{"55": {}}'})
    assert rows(text) == [("55", "ana", "heron")]


def test_two_results_for_one_question_are_refused(refusal):
    twice = done(1, {"choices": ["x"]})
    twice["result"] *= 2
    assert "several answers" in refusal([task(twice)])
