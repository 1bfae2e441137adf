import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.made_up_pii import chinese_sentences
from datapipe_assets.stages.scrub import redact
from datapipe_assets.stages.scrub.pii.redaction import find_pii, redact_and_count

# Put together here, so that no scanner takes them for real secrets.
TOKEN = "ghp" + "_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
KEY = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", "MIIEow" * 10, "AbCd12==", "-----END RSA PRIVATE KEY-----"])
REDACTED = {
    "Write to jane.doe+news@mail.example.org.": "Write to [EMAIL].",
    "jane [at] example [dot] org": "[EMAIL]",
    "请发邮件到zhang.wei@example.cn咨询详情": "请发邮件到[EMAIL]咨询详情",
    "Call (415) 555-2671 or 415.555.2672 today.": "Call [PHONE] or [PHONE] today.",
    "In London: +44 20 7946 0958.": "In London: [PHONE].",
    "王先生13812345678下午在家": "王先生[PHONE]下午在家",
    "手机１３８ １２３４ ５６７８，座机010-62345678。": "手机[PHONE]，座机[PHONE]。",
    "电话：021-54098575 54098577": "电话：[PHONE] [PHONE]",
    "His number, 536-22-1847, was stolen.": "His number, [SSN], was stolen.",
    "身份证11010519491231002X已核验": "身份证[ID]已核验",
    "Pay with 4111 1111 1111 1111 now.": "Pay with [CARD] now.",
    "卡号6222021234567890128请查收": "卡号[CARD]请查收",
    "Send it to DE89 3704 0044 0532 0130 00.": "Send it to [IBAN].",
    "It came from 93.184.216.34 and 2606:4700:10::6816:1a2b.": "It came from [IP] and [IP].",
    "She lives at 42 Maple Street, Apt 3, Springfield, IL 62704.": "She lives at [ADDRESS].",
    "请寄到北京市朝阳区建国路88号2单元301室。": "请寄到[ADDRESS]。",
    f"export TOKEN={TOKEN}": "export TOKEN=[SECRET]",
    f"The key:\n{KEY}\nKeep it safe.": "The key:\n[SECRET]\nKeep it safe.",
    "postgres://app:s3cr3tPw@db:5432/main": "postgres://app:[SECRET]@db:5432/main",
    # Details that touch letters.
    "Ask on weekdays312-746-2958 and wait.": "Ask on weekdays[PHONE] and wait.",
    "Jane Holt(312) 746-2958Weekdays": "Jane Holt[PHONE]Weekdays",
    "Open until 5PM312.746.2958or312.746.2959Fax312-746-2960x12": "Open until 5PM[PHONE]or[PHONE]Fax[PHONE]",
    "Chicago, IL312-746-2958, London+44 20 7946 0958daily": "Chicago, IL[PHONE], London[PHONE]daily",
    "weekdays312 746 2958 or evenings020 7946 0958only": "weekdays[PHONE] or evenings[PHONE]only",
    "phone3127462958email": "phone[PHONE]email",
    "加我微信vx13827405916，或v13827405917，找Amy13827405918": "加我微信vx[PHONE]，或v[PHONE]，找Amy[PHONE]",
    "客服TEL13827405916qq同号": "客服TEL[PHONE]qq同号",
    "paid with4532015112830366today, or4111 1111 1111 1111exp": "paid with[CARD]today, or[CARD]exp",
    "number536-22-1847was, ID11010519491231002Xok": "number[SSN]was, ID[ID]ok",
    "accountDE89370400440532013000thanks, from93.184.216.34today": "account[IBAN]thanks, from[IP]today",
    "Head office42 Maple Street, Springfield, IL 62704": "Head office[ADDRESS]",
    # URLs in a text.
    "See https://a.example/u?id=7&phone=3127462958.": "See https://a.example/u?id=7&phone=[PHONE].",
    "[x](https://a.example/?to%3Dann%2540tidemail.net) y": "[x](https://a.example/?to%3D[EMAIL]) y",
    "Get a.example/f?sig=q3Zx8Lk2Vb7Nm1Pw9Rt4%3D now": "Get a.example/f?sig=[SECRET] now",
    # Tables.
    "| Name | Phone | Sales |\n|---|---|---|\n| Ann | 7462958 | 7462959 |\n| Bo | 7462960 | 7462961 |": (
        "| Name | Phone | Sales |\n|---|---|---|\n| Ann | [PHONE] | 7462959 |\n| Bo | [PHONE] | 7462961 |"
    ),
    "It costs $5, so dial 312-746-2958 or pay $6.": "It costs $5, so dial [PHONE] or pay $6.",
}
KEPT = [
    "On 2023-10-25 14:30:00, and on 25.10.2023, from 1914-1918.",
    "ISBN 978-0-306-40615-7 and ISBN 0306406152",
    "timestamp 1698215400 or 1698215400000",
    "Pi is 3.14159265358979, and e is 2.718281828459045.",
    "Upgrade to version 10.2.14.1. Server: openresty/1.9.7.1",
    "The router is 192.168.1.1, and the example is 203.0.113.7.",
    "MAX = 2147483647; mask = 4294967295; b = (17643225600., 1); seed = 6364136223846793005",
    "It makes 11 recursive calls\n3628800",
    "@property\ndef area(self): return a @ b.T  # logo@2x.png",
    'api_key = os.environ["API_KEY"]; password = get_password()',
    "全年营收13800000000元，订单号202310251430001234，乘坐地铁2号线。",
    "The card 4111 1111 1111 1112 fails its checksum.",
    "The digits give 012 013 023 123 in order, the row 100 200 3000, sizes 256 512 1024 and bits 0110 1001 1100.",
    "The draw was 03 11 25 38 41, on page 2.",
    "Part XJ312-746-2958, hash ab13827405916cd4, 订单JD13827405916, user13827405916",
    "The prime minister lives at 10 Downing Street.",
    "Set the DNS server to 8.8.8.8, 1.1.1.1, 223.5.5.5 or 2001:4860:4860::8888, and block 45.33.0.0/16.",
    "Clone git@github.com:acme/tides.git, then ssh root@tides.acme.net and install pkg@4.2.1-beta.next.",
    "So H = J.T@J.real and x = 123-456-7890 + 3.",
    "Log in as user@example.com or yourname@yourdomain.com.",
    "Then A@sps.diags_array(C), or `W@layer.to`, gives $x = 312-746-2958$.",
    "See https://a.example/mobile/20231025123/phone-review-13827405916?id=4532015112830366&code=US&key=title",
    "| Year | Output | Imports |\n|---|---|---|\n| 2019 | 13827405916 | 4532015112830366 |",
    "| 年份 | 营业收入 |\n|---|---|\n| 去年 | 13827405916 |",
    "150 1200 3456 178 1250 3420 536 22 1847 4111 1111 1111 1111 2048",
]


@pytest.mark.parametrize("text", REDACTED)
def test_personal_details_are_replaced(text):
    assert redact(pl.Series([text])).item() == REDACTED[text]


@pytest.mark.parametrize("text", KEPT)
def test_other_numbers_stay(text):
    assert redact(pl.Series([text])).item() == text


def test_made_up_chinese_values_are_replaced_exactly():
    texts, truths = zip(*chinese_sentences(300, seed=1), strict=True)
    found = find_pii(pl.Series(texts))
    for row, (truth,) in enumerate(truths):
        (span,) = found[row]
        assert span.kind == truth.kind
        assert span.start <= truth.start and span.end >= truth.end, texts[row]


def test_only_the_chosen_kinds_go_and_are_counted():
    (row,) = redact_and_count(pl.Series(["a@example.org, b@example.org, 415-555-2671"]), ["email"]).to_dicts()
    assert (row["text"], row["redacted_email"], row["redacted_phone"]) == ("[EMAIL], [EMAIL], 415-555-2671", 2, 0)


@given(
    st.lists(
        st.sampled_from([*REDACTED, *KEPT, *" \n-.@+(1号"]) | st.text("0123456789 aX:", max_size=6), max_size=8
    ).map("".join)
)
def test_nothing_is_left_for_a_second_reading(text):
    assert not find_pii(redact(pl.Series([text, None])))
