"""An article as a site would serve it, among navigation, a sidebar, a cookie notice and a footer."""

from html import escape
from typing import NamedTuple

from datapipe_assets.demo.articles import Article


class Furniture(NamedTuple):
    menu: tuple[str, ...]
    sidebar: tuple[str, ...]
    cookies: str
    footer: str


FURNITURE = {
    "en": Furniture(
        ("Home", "Latest", "Topics", "Archive", "About us", "Sign in"),
        ("Most read this week", "Ten questions from our readers", "Subscribe to the newsletter"),
        "We use cookies to improve your visit. By continuing you accept our privacy policy.",
        "© 2024 All rights reserved.",
    ),
    "zh": Furniture(
        ("首页", "最新", "专题", "往期", "关于我们", "登录"),
        ("本周热门文章", "读者最关心的十个问题", "订阅每周精选"),
        "本站使用 Cookie 改善浏览体验，继续访问即表示您同意隐私政策。",
        "© 2024 版权所有，未经许可不得转载。",
    ),
    "de": Furniture(
        ("Startseite", "Neues", "Themen", "Archiv", "Impressum", "Anmelden"),
        ("Meistgelesen", "Zehn Fragen unserer Leser", "Newsletter bestellen"),
        "Wir verwenden Cookies. Mehr dazu steht in unserer Datenschutzerklärung.",
        "© 2024 Alle Rechte vorbehalten.",
    ),
}

TEMPLATE = """<!DOCTYPE html>
<html lang="{language}">
<head>
<meta charset="{charset}">
<title>{title}</title>
<style>body {{ margin: auto; max-width: 60em }} .sidebar {{ float: right }}</style>
<script>window.visits = (window.visits || 0) + 1;</script>
</head>
<body>
<div class="cookie-notice"><p>{cookies}</p><button>OK</button></div>
<header class="site-header"><nav class="menu">{menu}</nav></header>
<main>
<article class="post">
<h1>{title}</h1>
<div class="post-content">
{body}
</div>
</article>
</main>
<aside class="sidebar">{sidebar}</aside>
<footer class="site-footer">{menu}<p>{footer}</p></footer>
</body>
</html>
"""


def render_page(article: Article, charset: str = "utf-8") -> bytes:
    furniture = FURNITURE[article.language]
    return TEMPLATE.format(
        language=article.language,
        charset=charset,
        title=escape(article.title),
        body="\n".join(map(_render_block, article.text.split("\n\n"))),
        menu=_render_links(furniture.menu, "section"),
        sidebar=_render_links(furniture.sidebar, "popular"),
        cookies=furniture.cookies,
        footer=furniture.footer,
    ).encode(charset, "xmlcharrefreplace")


def _render_block(block: str) -> str:
    block = escape(block, quote=False)
    if block.startswith("```"):
        language, _, code = block.strip("`").rstrip("\n").partition("\n")
        return f'<pre><code class="language-{language}">{code}</code></pre>'
    if block.startswith("$$"):
        return f'<div class="equation"><img src="/formula.png" class="latex" alt="{block.strip("$")}"></div>'
    if block.startswith("|"):
        rows = (row.strip("| ").replace(" | ", "</td><td>") for row in block.splitlines() if "---" not in row)
        return "<table>" + "".join(f"<tr><td>{row}</td></tr>" for row in rows) + "</table>"
    return f"<p>{block}</p>"


def _render_links(labels: tuple[str, ...], folder: str) -> str:
    items = (f'<li><a href="/{folder}/{number}">{label}</a></li>' for number, label in enumerate(labels))
    return "<ul>" + "".join(items) + "</ul>"
