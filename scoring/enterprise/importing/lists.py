"""A bureau's registers: the headers by which each is known, and what its columns mean."""

import re
from dataclasses import replace
from datetime import timedelta

from scoring.enterprise.importing import capital
from scoring.enterprise.importing.keys import KEY
from scoring.files import dates, numbers, texts
from scoring.files.cells import UNKNOWN, BadCell, Cells, Kind, Readings, each
from scoring.files.layouts import Layout, Rule

_NO_END = "无|长期|长期有效|永久|永久有效|至今|无固定期限|未(?:移出|移除|修复)"
# Registers write a day at the end of this century for "never".
_FAR_YEAR = 2099
_FINE = re.compile(r"罚款(?:人民币|共计|合计|金额|[:¥ ])*([0-9][0-9,.]* ?万?元)(以[上下])?")
_NO_REFERENCE = f"无|无文号|空|{UNKNOWN}"
_ROUNDED = r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+"
HAS_ENDED = "has_ended"
_ENDED_STATUS = "已?(?:撤销|移出|移除|修复|失效|作废)|无效"


def _end(days_later: int) -> Kind:
    def read(cells: Cells) -> Readings:
        def parse(text: str) -> str | None:
            if re.fullmatch(_NO_END, text):
                return None
            day = dates.parse_date(text, cells.style)
            return None if day.year >= _FAR_YEAR else str(day + timedelta(days_later))

        return cells.read(parse)

    return Kind(read, dates.DATE.units)


def _amount(usual_unit: str) -> Kind:
    def read(cells: Cells) -> Readings:
        style = replace(cells.style, unit=cells.style.unit or usual_unit)
        return capital.in_yuan(Cells(cells.texts, style))

    return Kind(read, capital.CAPITAL.units)


def _reference(cells: Cells) -> Readings:
    """Rows with one reference are one event, so what only looks like a reference must not pass."""

    def check(text: str) -> str | None:
        if re.fullmatch(_ROUNDED, text):
            raise BadCell(
                "is a number that has lost digits. Export the file again with this column as text."
            )
        return None if re.fullmatch(_NO_REFERENCE, text) else text

    return texts.read_text(cells, cells.matching(f"{_ROUNDED}|{_NO_REFERENCE}"), check)


def _fine(cells: Cells) -> Readings:
    """The sum in a text such as 罚款2000元. One that names several sums, or a range, gives none."""

    def parse(text: str) -> str | None:
        text = numbers.plain_form(text)
        found = _FINE.findall(text)
        if len(found) != 1 or found[0][1] or len(re.findall("罚款[^,;。、]*元", text)) != 1:
            return None
        try:
            return capital.yuan(found[0][0], cells.style)
        except BadCell:
            return None

    return cells.read(parse, clean=str.strip)


END, AMOUNT, REFERENCE = _end(0), _amount(""), Kind(_reference)


def _began(headers: str) -> Rule:
    return Rule("occurred_on", _with_times(headers), dates.DATE)


def _ended(headers: str) -> Rule:
    return Rule("ended_on", _with_times(headers), END, falls_back=True)


def _numbered(headers: str) -> Rule:
    return Rule("reference", headers.split(), REFERENCE)


def _cost(headers: str) -> Rule:
    return Rule("amount", headers.split(), AMOUNT)


def _with_times(headers: str) -> list[str]:
    """Any header that has 日期 is also met with 时间."""
    return [each for header in headers.split() for each in (header, header.replace("日期", "时间"))]


def _valid_until(headers: str) -> Rule:
    remark = "the day after, unless it ended sooner"
    return Rule("ended_on", _with_times(headers), _end(1), remark=remark, is_hint=True)


_VALID_UNTIL = _valid_until(
    "有效期至 有效期止 许可截止期 许可截止日期 有效截止日期 截止日期 到期日期"
)
_LISTED = _began("列入日期 列入决定日期 纳入日期 标记日期 作出决定日期 决定日期 认定日期")
_CASE_NUMBER = _numbered("案号 执行案号 案件编号 案件号")
# Courts give these in yuan, and do not say so.
_CLAIM = Rule("amount", ["执行标的", "未履行金额"], _amount("元"))

# Each is named after its kind. The first that fits is taken: a list of serious violations may cite
# the penalty behind each, and a list of complaints the case that followed.
_REGISTERS = {
    "serious_violation": (".*严重违法.*", [_LISTED]),
    "abnormal_listing": (".*(?:经营异常|异常名录|异常原因).*", [_LISTED]),
    "complaint": (
        "被(?:投诉|诉|举报)(?:企业|单位|对象|主体|方|人|商家).*"
        "|投诉(?:举报)?(?:日期|时间|编号|单号|内容|人|问题|类型).*",
        [
            _began("投诉日期 投诉举报日期 登记日期 接收日期 受理日期"),
            _numbered("投诉编号 投诉单号 登记编号 工单编号 工单号 受理编号"),
            _cost("争议金额 涉及金额 投诉金额"),
        ],
    ),
    "penalty": (
        "(?:[作做]出)?(?:行政)?处罚的?(?:决定书?)?(?:文书?号|日期|时间|事由|原因|结果|内容|类别).*",
        [
            _began(
                "处罚决定日期 行政处罚决定日期 作出行政处罚决定日期 作出处罚决定日期 处罚日期"
                " 行政处罚日期 作出处罚的日期 做出处罚的日期 决定日期 处罚生效期 公示日期"
            ),
            _numbered(
                "行政处罚决定书文号 行政处罚决定文书号 行政处罚决定书号 行政处罚文号"
                " 处罚决定书文号 处罚决定文书号 处罚决定书号 处罚文书号 处罚文号"
            ),
            _cost("罚款金额 处罚金额 罚没金额 罚款 罚款数额"),
            Rule(
                "amount",
                ["处罚结果", "处罚内容", "行政处罚内容", "行政处罚结果"],
                Kind(_fine),
                remark="only the sum of a fine, where no column gives it",
                is_hint=True,
            ),
        ],
    ),
    "licence": (
        "(?:行政)?许可(?:决定书?|证书?|文件)?(?:文书?号|编号|号|日期|时间|内容|机关|名称|类别)|发证(?:日期|机关)",
        [
            _began("许可决定日期 行政许可决定日期 许可日期 发证日期 有效期自 有效期起 许可生效期"),
            _numbered(
                "行政许可决定文书号 行政许可决定书文号 许可决定文书号 许可决定书文号 决定文书号"
                " 许可文书号 许可文号 许可文件编号 许可编号 许可证编号 许可证号 证书编号"
            ),
            _VALID_UNTIL,
        ],
    ),
    "sanction": (
        "失信(?:被执行人|行为|情形|事由|类型).*|.*(?:惩戒|黑名单)(?:原因|措施|类型|事由|日期|时间|名称)"
        "|被执行人的?履行情况|限制?(?:高?消费?)令.*",
        [_began("发布日期 列入日期 惩戒日期 认定日期 立案日期"), _CASE_NUMBER, _CLAIM],
    ),
    "commendation": (
        "(?:荣誉|表彰|奖励|奖项|获奖|守信激励|红名单)(?:名称|称号|日期|时间|文号|类型|类别|内容|事项|级别)",
        [
            _began("表彰日期 获奖日期 奖励日期 授予日期 认定日期 评定日期 列入日期 发布日期"),
            _numbered("表彰文号 奖励文号 认定文号 证书编号"),
            _VALID_UNTIL,
        ],
    ),
    "lawsuit": (
        "案号|执行案号|案由|执行标的.*|(?:审理|受理|执行)法院",
        [
            _began("立案日期 受理日期 裁判日期 判决日期 开庭日期 发布日期"),
            _CASE_NUMBER,
            _CLAIM,
            _cost("涉案金额 案件金额 标的金额 诉讼标的 标的额"),
        ],
    ),
}
_LAYOUTS = {
    kind: Layout(kind, [re.compile(mark)], rules) for kind, (mark, rules) in _REGISTERS.items()
}
# The courts publish those who defy a judgment (失信被执行人) with a date of publication. Their list
# of mere enforcement cases has none.
_DEFAULTERS = replace(
    _LAYOUTS["sanction"], marks=[re.compile("被执行人.*"), _with_times("发布日期")]
)
KINDS = sorted(_LAYOUTS)
LAYOUTS = [_DEFAULTERS, *_LAYOUTS.values()]

# For any list, after the rules of its own register and the columns' own spellings.
COMMON_RULES = [
    Rule(
        "enterprise_id",
        [
            *("行政相对人代码_1(统一社会信用代码)", "行政相对人代码_1", "行政相对人代码"),
            *(
                f"{party}{code}"
                for party in (
                    *("企业", "主体", "行政相对人", "当事人", "被执行人", "被告"),
                    *("被投诉企业", "被投诉单位", "被投诉人", "被投诉方", "被投诉主体"),
                )
                for code in ("统一社会信用代码", "信用代码")
            ),
            *("纳税人识别号", "被执行人证件号码", "身份证号码/组织机构代码", "证件号码"),
        ],
        KEY,
    ),
    Rule("kind", ["事件类型", "事件种类", "事件类别", "event type", "event kind"], texts.TEXT),
    _began("发生日期 事件日期 列入日期 决定日期 认定日期 登记日期 立案日期 发布日期 日期 date"),
    _ended("移出日期 移除日期 修复日期 信用修复日期 撤销日期 退出日期 恢复日期 解除日期 结束日期"),
    _valid_until("有效期至"),
    _numbered("文号 文书号 决定书文号 决定文书号 列入文号 列入决定书文号 文书编号 案号"),
    _cost("金额"),
    Rule(
        HAS_ENDED,
        ["当前状态", "数据状态", "移出状态", "修复状态", "状态"],
        each(lambda text: text if re.fullmatch(_ENDED_STATUS, text) else None),
        remark="only checked",
        is_hint=True,
    ),
]
