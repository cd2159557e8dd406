"""Registry exports: their headers, and the cells that spreadsheets damage."""

import re

from scoring.enterprise.importing_capital import CAPITAL, CURRENCY, CURRENCY_OF_CAPITAL
from scoring.enterprise.tables import TABLES
from scoring.files import numbers, texts
from scoring.files.cells import BadCell, Cells, Kind, Readings
from scoring.files.layouts import Importing, column_rules

# Where a file has two spellings of a column, the earlier one is read.
_SPELLINGS = {
    "enterprise_id": "统一社会信用代码 统一信用代码 社会信用代码 社会统一信用代码"
    " 信用代码 统一社会信用代码/注册号 unified_social_credit_code credit_code uscc",
    "name": "企业名称 公司名称 单位名称 主体名称 市场主体名称 经营主体名称 机构名称 名称"
    " enterprise_name company_name",
    "complaints": "用户投诉量 用户投诉数 投诉量 投诉数 投诉数量",
    "complaint_reply_rate": "用户投诉回复率 投诉回复率 回复率 reply_rate",
    "listing": "上市情况 上市状态 是否上市 上市板块",
    "ownership": "企业性质 公司性质 单位性质 所有制 所有制性质",
    "city": "注册属地 所属城市 所在城市 注册城市 城市 所属市 地级市 所属市区 注册地",
    "status": "经营状态 登记状态 企业状态 公司状态 营业状态 主体状态",
    "company_type": "公司类型 企业类型 企业(机构)类型 市场主体类型 主体类型",
    "staff_size": "人员规模 员工规模 员工人数 从业人数 公司规模",
    "founded_on": "成立日期 成立时间 注册日期 注册时间 设立日期 founding_date",
    "capital": "注册资本 注册资金 注册资本金 registered_capital",
    "capital_currency": "注册资本币种 注册资金币种 注册币种 资本币种 币种 货币种类 currency",
    "insured_staff": "参保人数 社保人数 社保参保人数",
    "licences": "行政许可量 行政许可数 行政许可数量 行政许可 licenses",
    "lawsuits": "司法案件量 司法案件数 司法案件数量 司法案件",
    "penalties": "行政处罚量 行政处罚数 行政处罚数量 行政处罚",
    "commendations": "守信激励量 守信激励数 守信激励数量 守信激励",
    "sanctions": "失信惩戒量 失信惩戒数 失信惩戒数量 失信惩戒",
    "assessed_score": "自律性分数 自律性得分 自律分数 自律性评分",
    "assessed_on": "评估日期 评定日期 评分日期 评价日期",
}
# What a spreadsheet makes of a range such as 1-49 or 10-20.
_DATE_LIKE = (
    r"(?i)\s*(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?: [\d:]+)?|[a-z]{3}-\d\d|\d\d?-[a-z]{3}"
    r"|\d+[年月]\d+[月日](?:\d+日)?)\s*"
)
# A spreadsheet keeps 15 digits of a number and writes zeros for the rest.
_DIGITS_ONLY, _ENDS_IN_ZEROS = "[0-9]{18}", "[0-9]{15}000"
# About one real code in a thousand ends so.
_SHARE_BY_CHANCE = 0.1


def _enterprise_id(cells: Cells) -> Readings:
    is_suspect = cells.matching(_ENDS_IN_ZEROS)
    are_many = is_suspect.sum() > _SHARE_BY_CHANCE * cells.matching(_DIGITS_ONLY).sum()

    def parse(text: str) -> str | None:
        if text == "无":
            return None
        if not cells.style.is_verbatim and (narrow := numbers.plain_form(text)).isascii():
            text = narrow
        if are_many and re.fullmatch(_ENDS_IN_ZEROS, text) and not _has_check_digit(text):
            raise BadCell(
                "is a credit code whose last digits a spreadsheet has turned into zeros. Export"
                " the file again with this column as text."
            )
        return texts.parse_key(text)

    return cells.read(parse, as_is=texts.plain_keys(cells) & ~is_suspect)


def _has_check_digit(code: str) -> bool:
    """The rule of GB 32100-2015, for a code of digits only."""
    weighted = sum(int(digit) * 3**place for place, digit in enumerate(code[:-1]))
    return -weighted % 31 == int(code[-1])


def _staff_size(cells: Cells) -> Readings:
    def check(text: str) -> str:
        if re.fullmatch(_DATE_LIKE, text):
            raise BadCell(
                "is a date, which is what a spreadsheet makes of a range such as 1-49. Write the"
                " range again, as in 1-49人."
            )
        return text

    return texts.read_text(cells, cells.matching(_DATE_LIKE), check)


IMPORTING = Importing(
    TABLES,
    column_rules(
        TABLES,
        {column: spellings.split() for column, spellings in _SPELLINGS.items()},
        {
            "enterprise_id": Kind(_enterprise_id),
            "complaint_reply_rate": numbers.RATE,
            "staff_size": Kind(_staff_size, "人"),
            "capital": CAPITAL,
            "capital_currency": CURRENCY,
        },
        also={"capital": {"capital_currency": CURRENCY_OF_CAPITAL}},
    ),
    null_means={"capital_currency": "CNY"},
)
