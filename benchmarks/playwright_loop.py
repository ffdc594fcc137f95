"""The crawler that anyone would write with Playwright. It stores nothing. Arguments: a browser, tabs, and seeds."""

import asyncio
import sys

from playwright.async_api import Page, async_playwright


async def _work(page: Page, queue: asyncio.Queue[str], seen: set[str]) -> None:
    while True:
        await page.goto(await queue.get(), wait_until="networkidle")
        for url in set(await page.evaluate("[...document.links].map(link => link.href)")) - seen:
            seen.add(url)
            queue.put_nowait(url)
        queue.task_done()


async def main(executable: str, tabs: int, seeds: list[str]) -> None:
    queue, seen = asyncio.Queue[str](), set(seeds)
    for seed in seeds:
        queue.put_nowait(seed)
    async with async_playwright() as playwright, asyncio.TaskGroup() as group:
        browser = await playwright.chromium.launch(executable_path=executable)
        context = await browser.new_context()
        workers = [group.create_task(_work(await context.new_page(), queue, seen)) for _ in range(tabs)]
        await queue.join()
        for worker in workers:
            worker.cancel()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), sys.argv[3:]))
