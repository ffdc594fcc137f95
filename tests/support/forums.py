"""Threads in the manner of well-known forum programs, and pages that have no posts. All text is made up."""

from datetime import datetime

PEOPLE = ["marigold", "Tom_H", "北风"]
TEXTS = [
    "My kettle trips the fuse whenever the toaster is on as well. Is that the kettle's fault, or the wiring's?",
    "Same here.",
    "两个都是大功率电器，换一条线路试试看，应该就没有问题了。",
]
TIMES = [datetime(2024, 5, 14, 9, 5), datetime(2024, 5, 15, 17, 30), datetime(2024, 6, 20, 8, 45)]

PAGE = """<html><head><title>Kettle trips the fuse</title></head><body>
<div class="navbar"><a href="/">Home</a> <a href="/search">Search</a> <a href="/login">Log in</a></div>
<p>It is currently Jun 30, 2024 1:00 pm</p><div id="wrap"><h1>Kettle trips the fuse</h1>{}</div>
<div class="sidebar"><h3>Latest</h3><ul>
<li><a class="username" href="/members/9">zed</a> <span class="date">Jun 29, 2024</span><p>Has anyone a good way to get
limescale off a glass kettle without vinegar?</p></li>
<li><a class="username" href="/members/8">yan</a> <span class="date">Jun 28, 2024</span><p>Selling a four-slot toaster,
hardly used, collection only.</p></li></ul></div>
<div id="footer">Be kind to each other. Posts are the views of their authors and not those of the board.</div>"""
SIGNATURE = (
    "Life is too short for weak tea, and far too long to spend it waiting for a slow kettle to come to the boil."
)

# For each: what is around the posts, a post, and the opening post if it is marked up otherwise.
ENGINES = {
    "discuz": (
        '<div id="postlist">{}</div>',
        """<div id="post_{id}"><table id="pid{id}" class="plhin"><tr><td class="pls"><div class="pi"><div class="authi">
        <a href="home.php?mod=space&uid={n}" class="xw1">{who}</a></div></div><dl class="pil"><dt>注册时间</dt>
        <dd>2011-2-3</dd><dt>最后登录</dt><dd>2024-6-29</dd></dl></td><td class="plc"><div class="pi"><strong>
        <a href="forum.php?mod=redirect&goto=findpost&pid={id}" id="postnum{id}"><em>{n}</em><sup>#</sup></a></strong>
        <div class="authi"><em id="authorposton{id}">发表于 <span title="{at:%Y-%m-%d %H:%M}">3&nbsp;天前</span></em>
        <a href="forum.php?authorid={n}">只看该作者</a></div></div><div class="pct"><div class="pcb"><div class="t_fsz">
        <table><tr><td class="t_f" id="postmessage_{id}"><i class="pstatus">本帖最后由 {who} 于 2024-6-21 10:00 编辑</i>
        <br>{text}<font class="jammer">7 k& Q) z</font><span style="display:none">x9 ]</span></td></tr></table></div>
        </div></div></td></tr><tr><td class="plc plm"><div class="sign">{sig}</div></td></tr><tr><td class="plc">
        <div class="po"><a href="forum.php?repquote={id}">回复</a> <a href="javascript:;">举报</a></div></td></tr>
        </table></div>""",
    ),
    "phpbb3": (
        "{}",
        """<div id="p{id}" class="post has-profile bg{n}"><div class="inner"><dl class="postprofile" id="profile{id}">
        <dt><a href="./memberlist.php?mode=viewprofile&u={n}" class="username">{who}</a></dt>
        <dd class="profile-joined"><strong>Joined:</strong> Tue Feb 03, 2009 1:00 pm</dd></dl><div class="postbody">
        <div id="post_content{id}"><h3><a href="#p{id}">Re: Kettle trips the fuse</a></h3><ul class="post-buttons"><li>
        <a href="./posting.php?mode=quote&p={id}">Quote</a></li></ul><p class="author">
        <a href="./viewtopic.php?p={id}#p{id}"><span class="sr-only">Post</span></a>by <strong>
        <a href="./memberlist.php?mode=viewprofile&u={n}" class="username">{who}</a></strong> &raquo;
        {at:%a %b %d, %Y %I:%M %p}</p><div class="content">{text}</div><div class="notice">Last edited by {who} on
        Fri Jun 21, 2024 10:00 am, edited 1 time in total.</div><div id="sig{id}" class="signature">{sig}</div></div>
        </div></div></div><hr class="divider">""",
    ),
    "phpbb2": (
        '<table class="forumline"><tr><th>Author</th><th>Message</th></tr>{}</table>',
        """<tr><td class="row{n}"><span class="name"><a name="{id}"></a><b>{who}</b></span><br>
        <span class="postdetails">Regular<br>Joined: 03 Feb 2009<br>Posts: 12{n}</span></td><td class="row{n}"><table>
        <tr><td><a href="viewtopic.php?p={id}#{id}"><img src="m.gif"></a><span class="postdetails">Posted:
        {at:%a %b %d, %Y %I:%M %p}<span class="gen">&nbsp;</span> Post subject: </span></td></tr><tr><td><hr></td></tr>
        <tr><td><span class="postbody">{text}<br>_________________<br>{sig}</span></td></tr></table></td></tr>
        <tr><td class="row{n}"><span class="nav"><a href="#top">Back to top</a></span></td><td class="row{n}">
        <a href="profile.php?mode=viewprofile&u={n}"><img src="p.gif"></a></td></tr><tr><td class="spaceRow">
        </td></tr>""",
    ),
    "vbulletin3": (
        '<div id="posts">{}</div>',
        """<div id="edit{id}"><table class="tborder" id="post{id}"><tr><td class="thead"><a name="post{id}"></a>
        {at:%m-%d-%Y, %I:%M %p}</td><td class="thead">#<a href="showpost.php?p={id}&postcount={n}"><b>{n}</b></a></td>
        </tr><tr><td class="alt2"><div id="postmenu_{id}"><a class="bigusername" href="member.php?u={n}">{who}</a></div>
        <div class="smallfont"><div>Join Date: Feb 2009</div><div>Posts: 4{n}</div></div></td>
        <td class="alt1" id="td_post_{id}"><div class="smallfont"><strong>Re: Kettle</strong></div><hr>
        <div id="post_message_{id}">{text}</div><div>__________________<br>{sig}</div><div class="smallfont"><em>Last
        edited by {who}; 06-21-2024 at <span class="time">10:00 AM</span>.</em></div></td></tr></table></div>""",
    ),
    "xenforo": (
        '<div class="block-body js-replyNewMessageContainer">{}</div>',
        """<article class="message message--post" data-author="{who}" id="js-post-{id}"><span id="post-{id}"></span>
        <div class="message-inner"><div class="message-cell message-cell--user"><section class="message-user">
        <div class="message-avatar"><a href="/members/x.{n}/" class="avatar"><span>M</span></a></div>
        <h4 class="message-name"><a href="/members/x.{n}/" class="username">{who}</a></h4><h5 class="userTitle">Member
        </h5><dl class="pairs"><dt>Joined</dt><dd>Feb 3, 2009</dd></dl></section></div><div class="message-main">
        <header class="message-attribution"><a href="/threads/kettle.77/post-{id}">
        <time class="u-dt" datetime="{at:%Y-%m-%dT%H:%M:%S}+0100">{at:%b %d, %Y}</time></a></header>
        <div class="message-content"><div class="message-userContent"><article class="message-body">
        <div class="bbWrapper">{text}</div></article></div><div class="message-lastEdit">Last edited:
        <time class="u-dt" datetime="2024-06-21T10:00:00+0100">Jun 21, 2024</time></div>
        <aside class="message-signature"><div class="bbWrapper">{sig}</div></aside></div><footer class="message-footer">
        <a href="/threads/kettle.77/reply?quote={id}">Reply</a></footer></div></div></article>""",
    ),
    "discourse": (
        '<noscript><div id="main-outlet">{}</div></noscript>',
        """<div id="post_{n}" class="topic-body crawler-post"><div class="crawler-post-meta">
        <span class="creator" itemprop="author"><a itemprop="url" href="/u/x{n}"><span itemprop="name">{who}</span></a>
        </span><span class="crawler-post-infos"><time datetime="{at:%Y-%m-%dT%H:%M:%S}Z" class="post-time">
        {at:%B %d, %Y}</time><span itemprop="position">{n}</span></span></div><div class="post" itemprop="text">
        <p>{text}</p></div><div itemprop="interactionStatistic"><span class="post-likes">{n} Likes</span>
        </div></div>""",
    ),
    "smf": (
        '<div id="forumposts"><form id="quickModForm">{}</form></div>',
        """<a id="msg{id}"></a><div class="windowbg{n}"><div class="post_wrapper"><div class="poster"><h4>
        <a href="index.php?action=profile;u={n}">{who}</a></h4><ul><li class="postgroup">Newbie</li>
        <li class="postcount">Posts: {n}</li></ul></div><div class="postarea"><div class="keyinfo">
        <h5 id="subject_{id}">
        <a href="index.php?topic=77.msg{id}#msg{id}">Re: Kettle trips the fuse</a></h5><div class="smalltext">&#171;
        <strong>Reply #{n} on:</strong> {at:%B %d, %Y, %I:%M:%S %p} &#187;</div></div><div class="post">
        <div class="inner" id="msg_{id}">{text}</div></div></div><div class="moderatorbar">
        <div class="smalltext reportlinks">Logged</div><div class="signature">{sig}</div></div></div></div><hr>""",
    ),
    "mybb": (
        '<table class="tborder"><tr><td id="posts_container"><div id="posts">{}</div></td></tr></table>',
        """<a name="pid{id}" id="pid{id}"></a><div class="post" id="post_{id}"><div class="post_author">
        <div class="author_information"><strong><span class="largetext"><a href="user-{n}.html">{who}</a></span>
        </strong><br><span class="smalltext">Junior Member</span></div><div class="author_statistics">Posts: 3<br>
        Joined: Feb 2009</div></div><div class="post_content"><div class="post_head"><strong>
        <a href="showthread.php?tid=77&pid={id}#pid{id}">#{n}</a></strong><span class="post_date">
        {at:%m-%d-%Y, %I:%M %p} <span class="post_edit">(This post was last modified: 06-21-2024, 10:00 AM by
        <a href="user-7.html">mod</a>.)</span></span></div><div class="post_body scaleimages" id="pid_{id}">{text}</div>
        <div class="signature">{sig}</div></div><div class="post_controls"><a href="search.php">Find</a></div></div>""",
    ),
    "invision": (
        '<div id="comments" class="cTopic">{}</div>',
        """<a id="comment-{id}"></a><article id="elComment_{id}" class="cPost ipsComment">
        <aside class="ipsComment_author cAuthorPane"><h3 class="cAuthorPane_author"><strong>
        <a href="/profile/{n}-x/">{who}</a></strong></h3><ul><li>Members</li><li>{n} posts</li></ul></aside>
        <div class="ipsColumn"><div id="comment-{id}_wrap" class="ipsComment_content"><div class="ipsComment_meta">
        <a href="/topic/77-kettle/?do=findComment&comment={id}">Posted <time datetime="{at:%Y-%m-%dT%H:%M:%S}Z">
        {at:%B %d}</time></a></div><div class="cPost_contentWrap"><div class="ipsType_normal ipsType_richText">
        <p>{text}</p><span class="ipsType_light"><strong>Edited <time datetime="2024-06-21T10:00:00Z">June 21</time>
        by {who}</strong></span></div><div data-role="memberSignature"><div class="ipsType_richText">{sig}</div></div>
        </div></div></div></article>""",
    ),
    "woltlab": (
        '<ul class="wbbThreadPostList messageList">{}</ul>',
        """<li id="post{id}"><article class="wbbPost message messageSidebarOrientationLeft" data-post-id="{id}">
        <aside class="messageSidebar member"><div class="messageAuthor"><a href="/user/{n}-x/" class="username">
        <span>{who}</span></a></div><dl><dt>Mitglied seit</dt><dd>3. Februar 2009</dd></dl></aside>
        <div class="messageContent"><header class="messageHeader"><a href="/thread/77/?postID={id}#post{id}"
        class="permalink"><time class="datetime">{at:%d.%m.%Y, %H:%M}</time></a></header><div class="messageBody">
        <div class="messageText"><p>{text}</p></div></div><footer class="messageFooter"><div class="messageSignature">
        {sig}</div></footer></div></article></li>""",
    ),
    "bbpress": (
        '<ul class="forums bbp-replies"><li class="bbp-body">{}</li></ul>',
        """<div id="post-{id}" class="bbp-reply-header"><div class="bbp-meta"><span class="bbp-reply-post-date">
        {at:%B %d, %Y at %I:%M %p}</span><a href="#post-{id}" class="bbp-reply-permalink">#{id}</a></div></div>
        <div class="loop-item-{n} user-id-{n} post-{id} reply"><div class="bbp-reply-author">
        <a href="/users/x{n}/" class="bbp-author-link"><span class="bbp-author-name">{who}</span></a>
        <div class="bbp-author-role">Participant</div></div><div class="bbp-reply-content"><p>{text}</p>
        <ul class="bbp-reply-revision-log"><li>This reply was modified 1 week ago by {who}.</li></ul></div></div>""",
    ),
    "khoros": (
        '<div class="lia-thread">{}</div>',
        """<div id="messageView2_{n}" class="lia-panel-message message-uid-{id}"><div class="lia-quilt-row">
        <div class="lia-message-author-username">
        <a class="lia-user-name-link" href="/t5/user/viewprofilepage/user-id/{n}">
        <span>{who}</span></a></div><div class="lia-message-author-rank">Contributor</div><span class="DateTime">
        <span class="local-date">&lrm;{at:%m-%d-%Y}</span> <span class="local-time">{at:%I:%M %p}</span></span></div>
        <div class="lia-message-subject"><h5>Re: Kettle</h5></div><div class="lia-message-body" itemprop="text">
        <div class="lia-message-body-content"><p>{text}</p><div class="UserSignature lia-message-signature">{sig}</div>
        </div></div><div class="lia-message-actions">0 Kudos <a href="/t5/reply/{id}">Reply</a></div></div>""",
    ),
    "tieba": (
        '<div class="p_postlist">{}</div>',
        """<div class="l_post j_l_post" data-pid="{id}"><div class="d_author"><ul class="p_author"><li class="d_name">
        <a class="p_author_name" href="/home/main?un=x{n}">{who}</a></li><li class="l_badge"><div class="d_badge_title">
        核心吧友</div></li></ul></div><div class="d_post_content_main"><div class="p_content"><cc>
        <div id="post_content_{id}" class="d_post_content">{text}</div></cc></div><div class="core_reply">
        <div class="post-tail-wrap"><span class="tail-info">来自Android客户端</span><span class="tail-info">{n}楼</span>
        <span class="tail-info">{at:%Y-%m-%d %H:%M}</span></div></div></div></div>""",
    ),
    "phpwind": (
        "{}",
        """<a name="{id}"></a><div class="read_t"><table class="floot"><tr><td class="floot_left">
        <div class="readName b">
        <a href="u.php?uid={n}">{who}</a></div><ul><li><em>发帖</em>3{n}</li></ul></td><td class="floot_bottom">
        <div class="tipTop"><a class="s2">{n}楼</a><span title="{at:%Y-%m-%d %H:%M:%S}">发表于: {at:%m-%d}</span></div>
        <div class="tpc_content"><div class="f14" id="read_{id}">{text}</div></div></td></tr><tr><td>
        <div class="signature">{sig}</div></td></tr></table></div>""",
    ),
    "v2ex": (
        "{}",
        """<div id="r_{id}" class="cell"><table><tr><td><img class="avatar" src="a.png"></td><td><div class="fr">
        <span class="no">{n}</span></div><strong><a href="/member/x{n}" class="dark">{who}</a></strong>
        <span class="ago" title="{at:%Y-%m-%d %H:%M:%S} +08:00">40 天前</span><div class="reply_content">{text}</div>
        </td></tr></table></div>""",
        """<div class="box"><div class="header"><small class="gray"><a href="/member/x{n}">{who}</a> ·
        <span title="{at:%Y-%m-%d %H:%M:%S} +08:00">47 天前</span> · 312 次点击</small></div><div class="cell">
        <div class="topic_content"><div class="markdown_body"><p>{text}</p></div></div></div></div>""",
    ),
    "vanilla": (
        '<ul class="MessageList DataList Comments">{}</ul>',
        """<li class="Item ItemComment" id="Comment_{id}"><div class="Comment"><div class="Item-Header CommentHeader">
        <span class="Author"><a href="/profile/x{n}" class="Username">{who}</a></span><span class="MItem DateCreated">
        <a href="/discussion/comment/{id}#Comment_{id}" class="Permalink"><time datetime="{at:%Y-%m-%dT%H:%M:%S}+00:00">
        {at:%B %Y}</time></a></span></div><div class="Item-Body"><div class="Message userContent">{text}</div>
        <div class="Signature UserSignature userContent">{sig}</div></div></div></li>""",
        """<div id="Discussion_77" class="Item ItemDiscussion"><div class="DiscussionHeader"><span class="Author">
        <a href="/profile/x{n}" class="Username">{who}</a></span><div class="Meta"><time
        datetime="{at:%Y-%m-%dT%H:%M:%S}+00:00">{at:%B %Y}</time> in <a href="/categories/home">Home</a></div></div>
        <div class="Item-Body"><div class="Message userContent">{text}</div></div></div>""",
    ),
    "nodebb": (
        '<ul component="topic" class="posts">{}</ul>',
        """<li component="post" data-pid="{id}"><a id="{n}"></a><div class="clearfix post-header"><a href="/user/x{n}">
        <span class="avatar">M</span></a><small><strong><a href="/user/x{n}" itemprop="author">{who}</a></strong>
        <a class="permalink" href="/post/{id}"><span class="timeago" title="{at:%Y-%m-%dT%H:%M:%S}.000Z"></span></a>
        </small></div><div class="content" itemprop="text"><p>{text}</p></div><div class="post-footer">
        <div class="post-signature">{sig}</div><a href="#">Reply</a></div></li>""",
    ),
    "drupal": (
        '<div id="comments"><h2>Comments</h2>{}</div>',
        """<a id="comment-{id}"></a><div class="comment"><h3 class="title"><a href="/comment/{id}#comment-{id}">
        A subject of its own, number {n}</a></h3><div class="submitted">Submitted by <a href="/users/x{n}"
        class="username">{who}</a> on {at:%a, %m/%d/%Y - %H:%M}</div><div class="content"><div class="field-items">
        <div class="field-item"><p>{text}</p></div></div></div><ul class="links"><li><a href="/user/login">Log in</a>
        to post comments</li></ul></div>""",
    ),
    "questions and answers": (
        '<div id="answers"><h2>Answers</h2>{}</div>',
        """<div id="answer-{id}" class="answer"><div class="votecell">{n}</div><div class="answercell">
        <div class="s-prose js-post-body"><p>{text}</p></div><div class="post-signature"><div class="user-action-time">
        answered <span title="{at:%Y-%m-%d %H:%M:%S}Z">{at:%b %d}</span></div><div class="user-details">
        <a href="/users/{n}/x">{who}</a><span class="reputation-score">1,20{n}</span></div></div></div></div>""",
        """<div id="question" class="question"><div class="votecell">4</div><div class="postcell">
        <div class="s-prose js-post-body"><p>{text}</p></div><div class="post-taglist"><a href="/tagged/a">wiring</a>
        </div><div class="post-signature owner"><div class="user-action-time">asked
        <span title="{at:%Y-%m-%d %H:%M:%S}Z">{at:%b %d}</span></div><div class="user-details">
        <a href="/users/{n}/x">{who}</a><span class="reputation-score">31</span></div></div></div></div>""",
    ),
    "a header row with the subject": (
        '<table summary="posts">{}</table>',
        """<tr><td class="bold l"><a name="{id}"></a><a href="/77/kettle#{id}">Re: Kettle trips the fuse</a> by
        <a href="/x{n}" class="user">{who}</a>: <span class="s"><b>{at:%I:%M%p}</b> On <b>{at:%b %d}</b>, {at:%Y}</span>
        </td></tr><tr><td id="pb{id}" class="l w"><div class="narrow">{text}</div><p class="s"><b>{n} Likes</b></p></td>
        </tr>""",
    ),
    "utility classes": (
        '<div class="flex flex-col">{}</div>',
        """<div class="flex gap-2 p-4"><a href="/@x{n}"><img src="a.png"></a><div class="flex-1"><div class="flex">
        <a class="font-bold" href="/@x{n}">{who}</a><span class="text-xs">{at:%Y-%m-%d %H:%M}</span></div>
        <div class="mt-2 break-words"><p>{text}</p></div><div class="flex"><button>Like</button></div></div></div>""",
    ),
    "rows of a bare table": (
        '<table class="thread">{}</table>',
        """<tr><td><b>{who}</b></td><td>Posted {at:%d %b %Y %H:%M}</td></tr><tr><td colspan="2">{text}</td></tr>
        <tr><td colspan="2"><a href="/reply?to={id}">Reply</a> | <a href="/reply?quote={id}">Quote</a></td></tr>""",
    ),
    "text before its byline": (
        '<div class="thread">{}</div>',
        """<div class="words">{text}</div><div class="by"><a href="/user/{n}">{who}</a> {at:%Y-%m-%d %H:%M}</div>""",
    ),
    "text loose beside its byline": (
        '<ul class="thread">{}</ul>',
        """<li><a href="/user/{n}">{who}</a> <small>{at:%Y-%m-%d %H:%M}</small><br>{text}</li>""",
    ),
}


def thread(engine, count=3, texts=TEXTS):
    around, post, *opening = ENGINES[engine]
    posts = [
        (opening[0] if opening and not n else post).format(
            n=n + 1, id=50310 + 7 * n, who=PEOPLE[n % 3], at=TIMES[n % 3], text=texts[n % len(texts)], sig=SIGNATURE
        )
        for n in range(count)
    ]
    first = posts.pop(0) if opening else ""
    return PAGE.format(first + around.format("".join(posts)))


def _each(row):
    titles = ["Kettle trips the fuse", "Which toaster lasts longest?", "电饭煲内胆掉漆了怎么办"]
    return "".join(row.format(n=n + 1, title=titles[n], who=PEOPLE[n], at=TIMES[n], text=TEXTS[n]) for n in range(3))


ARTICLE = """<article class="post" id="post-4711"><header><h1>How fuses work</h1><span class="byline">By
<a class="author" rel="author" href="/author/ida/">Ida Marsh</a></span> <time datetime="2024-05-01">May 1, 2024</time>
</header><div class="entry-content"><p>A fuse is a thin wire that melts before the cable in the wall can.</p>
<p>On 3 May 1890 a patent described one that could be changed without tools.</p></div></article>"""

WITHOUT_POSTS = {
    "board index": '<ul class="topiclist forums">'
    + _each("""<li class="row"><dl><dt><a class="forumtitle" href="viewforum.php?f={n}">{title}</a><br>{text}</dt>
        <dd class="topics">{n}1 Topics</dd><dd class="lastpost">by <a class="username" href="memberlist.php?u={n}">
        {who}</a><br>{at:%a %b %d, %Y %I:%M %p}</dd></dl></li>""")
    + "</ul>",
    "table of threads": '<table id="threadlisttableid">'
    + _each("""<tbody id="normalthread_{n}"><tr><th><a class="s xst" href="thread-{n}-1-1.html">{title}</a></th>
        <td class="by"><cite><a href="space-uid-{n}.html">{who}</a></cite><em>{at:%Y-%m-%d}</em></td>
        <td class="num"><a href="thread-{n}-1-1.html">4</a><em>31{n}</em></td></tr></tbody>""")
    + "</table>",
    "threads with excerpts": '<div class="discussions">'
    + _each("""<div class="topic"><h3><a href="/t/{n}">{title}</a></h3><a class="username" href="/u/{n}">{who}</a>
        <time>{at:%Y-%m-%d %H:%M}</time><div class="post-content">{text}</div></div>""")
    + "</div>",
    "a board of one thread": """<table class="topics"><tr><td><a href="/topic?t=1">Kettle trips the fuse</a></td>
        <td><a class="username" href="/member?u=1">marigold</a></td><td>3 replies</td><td>120 views</td>
        <td>2024-05-14 09:05</td></tr></table>""",
    "list of members": '<table class="forum-members">'
    + _each("""<tr><td><a class="username" href="/member?u={n}">{who}</a></td><td>Registered user</td><td>{n}4</td>
        <td>{at:%Y-%m-%d %H:%M}</td></tr>""")
    + "</table>",
    "profile": f"""<div class="forum-profile"><h2><a class="username" href="/member?u=1">marigold</a></h2><dl>
        <dt>Joined:</dt><dd>Feb 3, 2009</dd><dt>Last active:</dt><dd>Yesterday, 10:30</dd><dt>Posts:</dt><dd>31</dd>
        </dl><div class="about"><div class="content">{SIGNATURE}</div></div></div>""",
    "login": """<form class="forum-login"><div class="content"><p>You must be registered and logged in to read this
        board. Registering takes a moment.</p><label class="username">Username:</label><input name="u"></div></form>""",
    "article": ARTICLE,
}
