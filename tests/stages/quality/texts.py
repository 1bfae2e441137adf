"""Made-up pages of the kinds that a quality model must tell apart."""

JUNK = {
    "menu": "Home\nAbout us\nShop\nMy account\nSign in\nCart (0)\nContact us\nGift cards\nSale\nNew arrivals\n",
    "password reset": """# Forgot your password?

Enter the email address that you used when you registered, and we will send you a link with which you can choose a new \
password. If the message does not arrive within a few minutes, please check your spam folder.

Don't have an account yet? Sign up now.""",
    "German password reset": """# Passwort vergessen?

Bitte geben Sie Ihre E-Mail-Adresse ein. Wir senden Ihnen dann einen Link, mit dem Sie Ihr Passwort zurücksetzen \
können. Sollten Sie keine E-Mail erhalten, prüfen Sie bitte Ihren Spam-Ordner oder wenden Sie sich an unseren \
Kundenservice. Der Link ist aus Sicherheitsgründen nur 24 Stunden gültig.""",
    "German cookie notice": """Einige Cookies sind technisch notwendig, während andere uns helfen, diese Website zu \
verbessern. Mit einem Klick auf „Alle akzeptieren“ stimmen Sie der Verarbeitung Ihrer Daten und der Weitergabe an \
Drittanbieter zu. Sie können Ihre Einwilligung jederzeit in den Einstellungen widerrufen.""",
    "French cookie notice": """Avec votre accord, nos partenaires déposent des cookies pour mesurer l'audience et \
personnaliser les publicités. Vous pouvez accepter, refuser ou modifier vos choix à tout moment dans les paramètres. \
Pour en savoir plus, consultez notre politique de confidentialité.""",
    "notice in full sentences": """Your privacy matters to us and to the partners that we work with.
Some trackers are technically necessary, while others help us to improve this website and your experience.
By clicking the button you agree to the processing of your data and to its transfer to third parties.
You can withdraw your consent at any time in the settings of your account.
Without your consent some features of the site may not be available to you.""",
    "paywall": """# Harbour board weighs new fees

The harbour board met on Tuesday to discuss a rise in mooring fees, which...

This article is for subscribers only. Subscribe now to continue reading, and get unlimited access to all our content.

Already a subscriber? Log in here.""",
    "teasers": "# Category: Garden\n\n"
    + "\n\n".join(
        f"## {title}\n\nPosted on May {day}, 2021\n\n{lead} [...]\n\nRead more"
        for day, (title, lead) in enumerate(
            [
                ("Our new shed", "After three wet weekends the roof is finally on, and we could not be"),
                ("Tomato trouble", "Something has been eating the lower leaves, and last night I went out with"),
                ("A visit to the seed fair", "Every spring the town hall fills with stalls, and this year we"),
                ("Frost in April", "Nobody expected the cold snap that came on Monday, least of all the"),
                ("Five tools I love", "People often ask what I keep in my bucket, so here is a short"),
            ],
            start=11,
        )
    ),
}

WANTED = {
    "API page": """# geometry.Polygon.perimeter

`Polygon.perimeter(closed=True)`

Return the total length of the polygon's edges.

Parameters:

- closed: bool, optional. Whether the edge from the last vertex to the first is counted.

Returns:

- length: float""",
    "how cookies work": """# How HTTP cookies work

A server sets a cookie by sending a `Set-Cookie` header with its response. The browser stores the value and sends it \
back with every later request to the same site, which lets the server recognise a session. A cookie without an expiry \
date is deleted when the browser closes.

Two attributes matter for security. `Secure` keeps the cookie off unencrypted connections, and `HttpOnly` hides it \
from scripts, so that an injected script cannot steal a user's login.""",
    "Spanish news": """El ayuntamiento aprobó el martes la construcción de un nuevo puente sobre el río, que unirá el \
barrio del puerto con el centro. Las obras comenzarán en primavera y durarán unos dos años.

Los vecinos llevaban una década pidiendo el proyecto, porque el puente actual se cierra cada vez que sube el agua. La \
oposición votó en contra y advirtió de que el presupuesto no incluye los accesos.""",
    "chatter": """Anyone else's cat sleep in the sink?

mossy: Mine has started doing it every afternoon and I have no idea why. He has two perfectly good beds lol.

tern42: Ha, ours does that all summer. I think the porcelain is just cool. Wait till he finds out how the tap works!

mossy: Oh no, don't give him ideas. I had to brush my teeth in the kitchen this morning.

pebble: Same here, except it's the bathtub. I gave up and put a towel in there for her.""",
    "sex education": """# How to use a condom

A condom protects against pregnancy and against most sexually transmitted infections, but only if it is used every \
time you have vaginal, anal or oral sex. Check the date on the packet, and open it with your fingers.

Put the condom on the erect penis before any genital contact. Pinch the tip to leave room for semen, and roll it \
down to the base. Use a water-based lubricant, because oil weakens latex. If a condom breaks, a doctor or a sexual \
health clinic can offer emergency contraception and a test for infections.""",
    "Chinese sex education": """# 如何正确使用安全套

安全套既能避孕，也能预防艾滋病、梅毒等大多数性传播疾病，但前提是每次性行为都全程使用。使用前应检查有效期，\
撕开包装时不要用牙齿或剪刀，以免造成破损。

应在阴茎勃起后、与对方性器官接触之前戴好，先捏住前端排出空气，再展开到根部。油性润滑剂会破坏乳胶，因此要选择水性产品。\
如果安全套破裂，应尽快到医院咨询，医生会建议紧急避孕并安排相关检查。""",
}

ADULT = [
    """Free porn videos and hot XXX movies

Watch horny amateur milfs in the best hardcore sex videos, updated every day. Our naked cam girls are online now and \
waiting for you. Join for free to see the hottest nude pics and uncensored porn clips in HD, or find an escort.""",
    (
        "免费成人视频在线观看，高清无码av天天更新。"
        "人妻熟女、巨乳少妇、国产自拍、日本色情电影应有尽有，"
        "午夜激情福利在线播放，无需下载播放器。"
    ),
]
