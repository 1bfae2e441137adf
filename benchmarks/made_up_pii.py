"""Chinese sentences with made-up personal details, and with numbers that only look like them."""

import random
from collections.abc import Iterator

from datapipe_assets.recipe.safety import PiiKind
from datapipe_assets.stages.scrub.pii.detector import Span

_FRAMES: dict[PiiKind, str] = {
    "email": "请把简历发到{}谢谢。|邮箱：{}|有问题请联系{}，三天内回复。|投稿信箱為{}歡迎來稿",
    "phone": "联系电话：{}。|有意者请拨打{}咨询。|王先生{}下午在家。|我的号码是{}记一下|報名專線{}洽陳小姐|详询{}",
    "id": "身份证号{}已核验。|张三，男，{}，汉族。|证件号码：{}|被执行人李某（{}）未到庭。",
    "card": "请汇款到{}户名张三。|银行卡号：{}|工资已打入{}请查收。|开户行工商银行，账号{}。",
    "ip": "服务器地址是{}请勿外传。|来自{}的访问被拒绝。|登录IP：{}",
    "address": "地址：{}|请寄到{}收。|他家住在{}，离学校很近。|本店已迁至{}欢迎光临。",
}
_HARMLESS = [
    "会议定于2023-10-25 14:30召开。",
    "本书ISBN 978-7-111-54742-6，定价59元。",
    "订单号202310251430001234已发货。",
    "全年营收13800000000元，同比增长12.5%。",
    "圆周率约为3.14159265358979。",
    "请升级到版本10.2.14.1再试。",
    "时间戳1698215400000对应当天下午。",
    "路由器的默认地址是192.168.1.1。",
    "乘坐地铁2号线或15路公交车可到。",
    "该校建于1952年，占地1200000平方米。",
]
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("0"), ord("9") + 1)}


class Maker:
    def __init__(self, seed: int = 0) -> None:
        self.random = random.Random(seed)

    def pick(self, choices: str) -> str:
        return self.random.choice(choices.split("|"))

    def digits(self, pattern: str) -> str:
        """Each `#` becomes a digit, and each `@` one from 2 to 9."""
        return "".join(str(self.random.randint(2 * (c == "@"), 9)) if c in "#@" else c for c in pattern)

    def email(self) -> str:
        name = self.digits(self.pick("zhang.wei|li_na##|@########|wang-fang|hr"))
        return f"{name}@{self.pick('qq.com|163.com|mail.example.edu.cn|example.com.tw')}"

    def phone(self) -> str:
        mobile = "13#########|15# #### ####|18#-####-####|+86 17#########|+86-13#-####-####|(+86)139########"
        return self.digits(self.pick(f"{mobile}|010-@#######|(021)@#######|0755-@#######|0571 @#######|400-@##-####"))

    def id(self) -> str:
        born = f"{self.random.randint(1950, 2015)}{self.random.randint(1, 12):02}{self.random.randint(1, 28):02}"
        body = self.pick("110105|310115|440304|510107") + born + self.digits("###")
        number = body + "10X98765432"[sum(int(digit) * 2 ** (17 - n) for n, digit in enumerate(body)) % 11]
        return self.random.choice([number, number.lower(), f"{number[:6]} {number[6:14]} {number[14:]}"])

    def card(self) -> str:
        body = self.digits(self.pick("622202############|621700############|622588#########|4##############"))
        total = sum(sum(divmod(int(digit) * (2 - n % 2), 10)) for n, digit in enumerate(reversed(body)))
        number = body + str(-total % 10)
        return self.pick("| |-").join(number[start : start + 4] for start in range(0, len(number), 4))

    def ip(self) -> str:
        return ".".join([self.pick("58|61|114|183|220"), *(str(self.random.randint(1, 254)) for _ in range(3))])

    def address(self) -> str:
        town = self.pick("北京市朝阳区|广东省深圳市南山区|杭州市西湖区|台北市中山區|四川省绵阳市江油市|")
        street = self.pick("建国路@#号|人民大道@##号|解放街@号|南京東路三段@#號|幸福小区@栋@单元@0@室|文化巷@#号院")
        return town + self.digits(street + self.pick("||科技大厦A座@层|@楼"))


def chinese_sentences(count: int, seed: int = 0) -> Iterator[tuple[str, list[Span]]]:
    """Each has one value, in one of six cases in full-width digits, and a harmless sentence after it."""
    maker = Maker(seed)
    for _ in range(count):
        kind = maker.random.choice(list(_FRAMES))
        value = getattr(maker, kind)()
        value = value.translate(_FULL_WIDTH) if maker.random.random() < 1 / 6 else value
        before, after = maker.pick(_FRAMES[kind]).split("{}")
        text = f"{before}{value}{after}\n{maker.random.choice(_HARMLESS)}"
        yield text, [Span(len(before), len(before) + len(value), kind)]
