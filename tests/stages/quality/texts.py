"""Made-up pages of the kinds that a quality model must tell apart."""

JUNK = {
    "menu": "Home\nAbout us\nShop\nMy account\nSign in\nCart (0)\nContact us\nGift cards\nSale\nNew arrivals\n",
    "password reset": """# Forgot your password?

Enter the email address that you used when you registered, and we will send you a link with which you can choose a new \
password. If the message does not arrive within a few minutes, please check your spam folder.

Don't have an account yet? Sign up now.""",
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
    "chatter": """Anyone else's cat sleep in the sink?

mossy: Mine has started doing it every afternoon and I have no idea why. He has two perfectly good beds lol.

tern42: Ha, ours does that all summer. I think the porcelain is just cool. Wait till he finds out how the tap works!

mossy: Oh no, don't give him ideas. I had to brush my teeth in the kitchen this morning.

pebble: Same here, except it's the bathtub. I gave up and put a towel in there for her.""",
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
