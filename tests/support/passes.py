from support.crawling import Output, loopback_resolver, order
from support.site import reply
from toecrawl import open_crawl


async def next_pass(folder, seeds, **settings):
    controller = open_crawl(order(seeds, **settings), folder, again=True, resolver=loopback_resolver)
    await controller.run()
    return Output(folder, controller)


def tagged(body, kind="text/html", tag='"1"'):
    """A route that answers 304 to its own ETag."""

    def answer(request):
        is_known = request.headers.get("if-none-match") == tag
        return reply(b"" if is_known else body, kind, 304 if is_known else 200, {"ETag": tag})

    return answer
