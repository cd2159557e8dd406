"""`scoring import assessments`."""

from collections.abc import Mapping

import pyarrow.compute as pc

from scoring.enterprise import registers
from scoring.enterprise.importing import firms, periods
from scoring.enterprise.importing.events import count_unknown_firms
from scoring.files.cells import UNKNOWN, mask
from scoring.files.grids import Batch
from scoring.files.layouts import Importing, Rule
from scoring.files.mapping import Source
from scoring.files.numbers import NUMBER
from scoring.files.targets import Target
from scoring.inference.arrays import Mask


def _not_assessed(batch: Batch, source: Source) -> Mapping[str, Mask]:
    """A table with a row for every firm and quarter has no score in many of them."""
    if not (link := source.link("assessed_score")):
        return {}
    is_empty = pc.match_substring_regex(batch.columns[link.position], rf"^\s*(?:{UNKNOWN})?\s*$")
    return {"Rows with no score, which are not stored": mask(is_empty)}


ASSESSMENTS = Target(
    registers.ASSESSMENTS,
    registers.ASSESSMENT_FIELDS,
    key=["enterprise_id", "assessed_on"],
    also_required=["assessed_on"],
    prepare=firms.prepare_rows,
    null_means=firms.FIRMS.null_means,
)
# In a table of firms, these could be any score and any date.
_SCORE = "评估分数 评估得分 评价得分 评定分数 考核得分 总分 得分 分数 评分 score"
_DATE = "评估时间 评价时间 评定时间 考核日期 日期 date"

IMPORTING = Importing(
    ASSESSMENTS,
    [
        *firms.rules(ASSESSMENTS, assessed_on=periods.DAY),
        Rule("assessed_score", _SCORE.split(), NUMBER),
        Rule("assessed_on", _DATE.split(), periods.DAY),
        periods.RULE,
    ],
    leave_out=_not_assessed,
    amend=firms.city_from_province,
    finish=count_unknown_firms,
)
