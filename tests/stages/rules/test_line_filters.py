import polars as pl
import pytest

from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.text.lines import without_lines

LEFTOVERS = {
    "cookie_notice": [
        "This website uses cookies to keep your basket.",
        "We use cookies so that you get a better experience. Accept",
        "By continuing to browse, you agree to the use of cookies.",
        "Wir verwenden Cookies, um unsere Webseite für Sie zu verbessern.",
        "Nous utilisons des cookies pour améliorer votre expérience.",
        "Мы используем cookie, чтобы сайт работал лучше.",
        "本网站使用Cookie来改善您的体验。",
        "当サイトではクッキーを使用しています。",
        "Accept all cookies",
    ],
    "javascript_notice": [
        "Please enable JavaScript to view the comments.",
        "You need to enable JavaScript to run this app.",
        "JavaScript is disabled in your browser.",
        "请启用JavaScript后继续访问",
    ],
    "copyright_footer": [
        "© 2021 Millbrook Press",
        "Copyright 2009-2020 Millbrook Press. All rights reserved.",
        "Millbrook Press, 2020. All Rights Reserved. | Terms",
        "版权所有：河畔出版社",
    ],
    "icp_number": ["京ICP备00000000号-1", "河畔出版社 沪公网安备 00000000000000号"],
    "share_bar": ["Share this article:", "Share on Facebook", "Facebook Twitter Pinterest Email", "分享到：微信 微博"],
    "subscribe_bar": ["Subscribe to our newsletter for weekly news!", "扫码关注我们的公众号"],
    "advertisement": ["Advertisement", "- ADVERTISEMENT -", "Story continues below advertisement", "广告", "Anzeige"],
    "comment_form": ["Leave a Reply"],
    "login_form": [
        "Passwort vergessen?",
        "Bitte geben Sie Ihre E-Mail-Adresse ein. Sie erhalten einen Link, um Ihr Passwort zu ändern.",
    ],
    "navigation": ["Skip to main content", "返回顶部"],
}
REAL_LINES = [
    "The game was written in JavaScript by two students, and it needs no server.",
    "When JavaScript is disabled, the form falls back to a plain request.",
    "To enable JavaScript in the old browser, open its settings.",
    "The company changed its privacy policy and its terms of use in May.",
    "We use cookies and cream to improve the crust.",
    "We use cookies to store the session, so the server needs no table.",
    'Banners that say "This site uses cookies" do not ask for consent.',
    "By using cookies, a server can improve the user experience.",
    "Copyright 1976 was the name that lawyers gave the act.",
    "The phrase all rights reserved lost its legal force in 2000.",
    "© is the sign for copyright.",
    "版权所有者可以授权他人使用作品。",
    "办理ICP备案通常需要20个工作日。",
    "Share this soup with a friend.",
    "Advertisements paid for the paper.",
    "Salt",
    "Facebook",
    "Yes.",
    "- Share on Facebook",
    "## Advertisement",
    "```\n© 2021 Millbrook Press\n```",
    "> This website uses cookies to keep your basket.",
]


def filtered(texts, language="en", kind="web", method="prose"):
    documents = pl.DataFrame({"text": texts, "language": language, "url": None}).cast(pl.String)
    found = measure_signals(documents, kind, True, method)
    return without_lines(documents["text"], found["removed_lines"]).to_list(), found["removal_causes"].to_list()


@pytest.mark.parametrize("cause", LEFTOVERS)
def test_leftovers_go_with_their_cause(cause):
    lines = LEFTOVERS[cause]
    left, causes = filtered([f"Before.\n\n{line}\n\nAfter." for line in lines])
    assert dict(zip(lines, causes, strict=True)) == {line: [cause] for line in lines}
    assert set(left) == {"Before.\n\nAfter."}


def test_lines_that_only_mention_such_things_stay():
    assert filtered(REAL_LINES)[0] == REAL_LINES


def test_only_web_text_is_filtered():
    assert filtered(["Advertisement"], kind="books") == (["Advertisement"], [[]])


def test_c4_filters_english_as_published():
    text = (
        f"## Two words\nIt was written in JavaScript.\nThis line may stay.\nSee our privacy policy.\n{'x' * 1001} a b"
    )
    causes = ["short_line", "javascript_notice", "policy_notice", "long_word"]
    assert filtered([text], method="published") == (["This line may stay."], [causes])
    assert filtered(["标题\n正文"], "zh", method="published")[1] == [[]]
