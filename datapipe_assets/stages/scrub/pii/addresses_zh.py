"""Chinese street addresses: province to district, a road or estate with its number, then building and room."""

import re
from collections.abc import Iterator

from datapipe_assets.stages.scrub.pii.detector import Detector, Span, before
from datapipe_assets.stages.scrub.pii.passage import Passage

_NUMBER = r"(?:[0-9]{1,5}(?:-[0-9]{1,4})?|[一二三四五六七八九十百零〇]{1,6})"
_ROAD = "路|街|道|巷|弄|胡同|里|村|段"
_ESTATE = "小区|小區|花园|花園|公寓|大厦|大廈|广场|廣場|家园|新村|中心|大楼|大樓|苑|园|園|村|城"
_BUILDING = "号楼|號樓|栋|棟|幢|座|单元|單元|组|組"
_CORE = (
    rf"(?:{_ROAD}) ?[甲乙丙]?{_NUMBER} ?[号號弄巷]"
    rf"|(?:{_ESTATE})(?:[一二三四五][期区])? ?(?:{_NUMBER}|[A-Z]) ?(?:{_BUILDING})"
)

# Chinese has no spaces, so a place name is taken to begin after a word that place names do not hold.
_NAME = r"(?:(?![在是到至为為的了址往从從我你他她们們请請寄住于於给給与與及或有把被将將即位搬去送])[一-鿿])"
_DIVISION = "省|自治[区區州]|市|区|區|县|縣|镇|鎮|乡|鄉|街道|村"
_PLACE = re.compile(rf"(?:{_NAME}{{1,6}}?(?:{_DIVISION}) ?){{0,5}}+{_NAME}{{0,8}}\Z")
_ROOM = re.compile(
    rf"(?:[ ,，]?(?:{_NAME}{{1,8}}?(?:{_ESTATE}|大学|大學|科技园))? ?(?:之{_NUMBER}|(?:{_NUMBER}|[A-Z][0-9]{{0,4}}) ?"
    rf"(?:{_BUILDING}|[号號](?![线線])|[弄巷室房层層楼樓户戶]))|院|[楼樓]|(?<=[元栋幢座楼层])[0-9]{{3,4}}(?![0-9年-])){{0,8}}"
)
# Lines, documents, roads and players have numbers too, and so do days.
_NOT_A_HOUSE = re.compile("线|線|文件?|令|公告|公路|出口|球|选手|车|車|台风|机|馆|洞")
_NOT_A_STREET = re.compile(
    "(?:知|报|報|频|頻|赛|跑|难|味|轨|通|国|國|省|隧|说|写)道|(?:这|那|哪|公|英|心|家)里|[阶階时時手片]段|(?:铁|鐵|线|線|思|网|網|电|公)路"
)


def _confirm(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    if _NOT_A_HOUSE.match(text, end) or (_NOT_A_STREET.match(text, max(0, start - 1)) and text[start - 1] != "公"):
        return
    context = before(text, start, 40)
    place = _PLACE.search(context)
    room = _ROOM.match(text, end)
    assert place and room, "both patterns match the empty string"
    # `中心3组` and `公园5座` count things; a flat has a room or a district too.
    is_numbered_road = text[end - 1] in "号號弄巷" and text[start] not in "里段"
    if place[0] and (is_numbered_road or room[0] or re.search(f"{_DIVISION}|[路街]", place[0])):
        yield Span(start - len(place[0]), room.end(), "address")


DETECTORS = [Detector(_CORE, _confirm)]
