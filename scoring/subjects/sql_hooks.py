"""The SQL that a subject provides, so that the shared SQL can work on its records.

Each hook is a file `sql/hooks/<name>.sql` in the subject's folder, which creates
`scoring_private.<subject>_<name>`. Where the subject has no such file, the one in
`scoring/db/sql/subject/hooks/` is used. A hook with no such default is required.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hook:
    name: str
    # Its arguments and result, or its columns.
    shape: str
    meaning: str
    is_required: bool = False


# These read only the records, and the shared views of results are built on them.
RECORD_HOOKS = (
    Hook(
        "facts",
        "view: the columns of <subject>_versions, and context bigint",
        "`context` changes when anything outside the record changes its inputs. The default is 0.",
    ),
    Hook(
        "inputs",
        "view: the key, is_current, the three revisions, context, derived, and the model's columns",
        "What a model is given. `derived` is JSON text of the values that the record lacks.",
        is_required=True,
    ),
    Hook(
        "labels",
        "view: key, label, labelled_on, label_revision, facts; and the views"
        " <subject>_written_labels and <subject>_since_labelled",
        "The labels that would train now, where `facts` changes with what each is paired with; all"
        " labels, for the track record; and the revisions that they need. By default, a record has"
        " one label, with no `labelled_on`.",
    ),
    Hook(
        "other_inputs",
        "view: feature, english, chinese, value_if_absent",
        "What the reasons call the inputs that are no column of the record. By default, none.",
    ),
    Hook(
        "due",
        "view: keys text[]; and function <subject>_note_due(), which empties it",
        "The records whose context has changed with no write to tell of it, as when a day has"
        " passed. NULL stands for any. By default, none.",
    ),
    Hook(
        "stored_key",
        "function (typed text) returns text",
        "The form in which a key is stored. By default, as it was typed.",
    ),
)

# An outcome is what the change feed reports of a result, such as a grade. Terms are the policy that
# decides the outcome of every result, such as a grade scale.
RESULT_HOOKS = (
    Hook(
        "terms",
        "function (job scoring_private.publications) returns jsonb",
        "The terms now, for NULL, or once that job is published. Their key `policy` names them.",
        is_required=True,
    ),
    Hook(
        "outcomes",
        "function (terms jsonb) returns the columns of <subject>_rows that the feed needs",
        "Each stored result's outcome under those terms, and in `decided_by` any policy that"
        " overruled the model. Plain SQL, so that it is inlined.",
        is_required=True,
    ),
    Hook(
        "published_outcomes",
        "view: the key, generation, job_id, feed_position, outcome, has_outcome",
        "Each result's outcome when it was published, and a quick test of whether it had one.",
        is_required=True,
    ),
    Hook(
        "rules_met",
        "function (task bigint) returns text",
        "SQL that names the standing rules which a row `f` of a chunk's inputs meets. The function"
        " <subject>_rule_sets turns its values into a result's `rule_set`. By default, NULL.",
    ),
    Hook(
        "apply_terms",
        "function (job scoring_private.publications, chunk scoring_private.tasks, is_late boolean)",
        "Writes what the terms add to a chunk's results, before their outcomes are compared."
        " `is_late` says that the terms may have changed since it was scored. By default, nothing.",
    ),
    Hook(
        "adopt_terms",
        "function (job scoring_private.publications, moment timestamptz)",
        "Runs as a job is published, to bring its terms into force. By default, nothing.",
    ),
    Hook(
        "moved_by_terms",
        "function (job scoring_private.publications) returns key, job_id, from_outcome, to_outcome",
        "The announced results whose outcome that job's terms would move. By default, none.",
    ),
    Hook(
        "is_policy_due",
        "function () returns boolean",
        "Whether time alone has changed an outcome that the feed has not heard of. By default, no.",
    ),
    Hook(
        "settle_policy",
        "function (moment timestamptz, were_withdrawn boolean)",
        "Tells the feed of such changes, and of those that deletions caused. By default, nothing.",
    ),
    Hook(
        "prune_own",
        "function (cutoff timestamptz) returns bigint",
        "Deletes the old rows of its own archives that nothing needs. By default, none.",
    ),
    Hook(
        "forget",
        "function (erased text, until timestamptz)",
        "Deletes what its own tables recorded of a key up to a moment. By default, nothing.",
    ),
)

# These come after the subject's own files, and may read its public views.
HISTORY_HOOKS = (
    Hook(
        "outcomes_at",
        "function (moment timestamptz) returns key, outcome, score",
        "What was shown at a moment. Plain SQL, so that it is inlined.",
        is_required=True,
    ),
)
