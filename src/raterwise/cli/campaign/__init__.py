"""`raterwise campaign`."""

from raterwise.cli.campaign import access, judges, mend, outcome, setup
from raterwise.cli.options import Group

command = Group(
    help="Create, inspect and export a stored campaign.",
    commands=[
        *(setup.create, setup.add_items, setup.add_raters, setup.import_ratings),
        *(access.invite, access.revoke, access.block, access.readmit),
        *(mend.correct, mend.settle, mend.add_gold),
        *(judges.run, outcome.budget, outcome.status, outcome.export),
    ],
)
