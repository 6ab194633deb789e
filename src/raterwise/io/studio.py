"""A live Label Studio project, named by its address. The token is in the environment."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from raterwise.errors import InputError, require
from raterwise.io.document import Document, by_column
from raterwise.io.records import loads, text_column
from raterwise.progress import say

TOKEN = "LABEL_STUDIO_API_KEY"
PAGE = 200
# A path has lost one of its two slashes.
_ADDRESS = re.compile(r"(https?):[/\\]{1,2}([^?#@]+?)[/\\]projects[/\\](\d+)([/\\?#].*)?")


def is_project(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and bool(_ADDRESS.fullmatch(str(source)))


class Project:
    def __init__(self, address: object) -> None:
        if not (found := _ADDRESS.fullmatch(str(address))):
            raise InputError("give a Label Studio project's address, as in https://HOST/projects/3")
        if not (token := os.environ.get(TOKEN, "").strip()):
            raise InputError(f"set {TOKEN} to the token on your account page in Label Studio")
        server, self.id = f"{found[1]}://{found[2]}", int(found[3])
        self.name = f"{server}/projects/{self.id}"
        with self.explained():
            sdk = require("label_studio_sdk", "label-studio")
            self.client = sdk.LabelStudio(base_url=server, api_key=token)
            self.controls: dict[str, Any] = self.client.projects.get(self.id).parsed_label_config

    @contextmanager
    def explained(self) -> Iterator[None]:
        refused = require("label_studio_sdk.core.api_error", "label-studio").ApiError
        try:
            yield
        except refused as error:
            fixes = {401: f"check {TOKEN}", 403: f"check {TOKEN}", 404: "check the address"}
            fix = fixes.get(error.status_code) or " ".join(str(error.body).split())[:300]
            raise InputError(f"{self.name} answered {error.status_code}: {fix}") from None
        except require("httpx", "label-studio").HTTPError as error:
            reason = type(error).__name__
            raise InputError(f"cannot reach {self.name} ({reason}): check the address") from None

    def tasks(self) -> list[dict[str, Any]]:
        """As the full JSON export has them. Their order is fixed, so that no page repeats one."""
        found: list[dict[str, Any]] = []
        query, wanted = '{"ordering": ["tasks:id"]}', {"id", "data", "annotations", "predictions"}
        with self.explained():
            pages = self.client.tasks.list(
                project=self.id, page_size=PAGE, query=query, resolve_uri=False
            )
            for task in pages:
                found.append(task.model_dump(mode="json", include=wanted, warnings=False))
                if len(found) % PAGE == 0:
                    say(f"Reading {self.name}: {len(found):,} tasks")
        return found

    def predict(self, task: dict[str, Any], version: str, result: list[Any], score: float) -> None:
        """Add a prediction, or bring the one of this version up to date."""
        own = [old for old in task["predictions"] or () if old["model_version"] == version]
        with self.explained():
            fields = {"task": task["id"], "result": result, "score": score}
            if not own:
                self.client.predictions.create(model_version=version, **fields)
            elif (own[0]["result"], own[0]["score"]) != (result, score):
                self.client.predictions.update(own[0]["id"], **fields)


def open_project(address: object) -> Document:
    project = Project(address)
    tasks = loads(json.dumps(project.tasks()))  # With numbers as text, as in a file.
    header = ["id", "data", "annotations", "predictions"]
    load = by_column(lambda at: text_column(task[header[at]] for task in tasks))
    return Document(project.name, header, load, tasks.copy)
