"""Calls the paid APIs as a user's script does, and prints the text of each answer. Nothing here knows of the meter.

The first argument names a function. Each imports its own SDK, because importing them all takes seconds.
"""

import asyncio
import json
import sys
from typing import Any

URL = "https://api.openai.com/v1/chat/completions"
HI: Any = [{"role": "user", "content": "hi"}]
CHAT: Any = {"model": "gpt-4o-mini", "messages": HI, "max_tokens": 50}
BODY = json.dumps(CHAT).encode()
HEADERS = {"Authorization": "Bearer made-up", "Content-Type": "application/json"}


def show(answer: bytes) -> None:
    print(json.loads(answer)["choices"][0]["message"]["content"])


def openai() -> None:
    from openai import AsyncOpenAI, OpenAI

    client = OpenAI()
    print(client.chat.completions.create(**CHAT).choices[0].message.content)
    # choices[0] fails on the chunk that carries usage, which this script did not ask for.
    print("".join(c.choices[0].delta.content or "" for c in client.chat.completions.create(**CHAT, stream=True)))
    print(client.responses.create(model="gpt-4o", input="hi").output_text)
    events = client.responses.create(model="gpt-4o", input="hi", stream=True)
    print("".join(e.delta for e in events if e.type == "response.output_text.delta"))
    print(client.embeddings.create(model="text-embedding-3-small", input="hi").data[0].embedding[0] == 1 and "vector")
    print(client.models.list().data[0].id)
    print(asyncio.run(AsyncOpenAI().chat.completions.create(**CHAT)).choices[0].message.content)


def anthropic() -> None:
    from anthropic import Anthropic

    client = Anthropic()
    message = client.messages.create(model="claude-haiku-4-5", max_tokens=50, messages=HI)
    print("".join(block.text for block in message.content if block.type == "text"))
    with client.messages.stream(model="claude-haiku-4-5", max_tokens=70, messages=HI) as stream:
        print("".join(stream.text_stream))


def google() -> None:
    from google.genai import Client

    client = Client()
    print(client.models.generate_content(model="gemini-2.5-flash", contents="hi").text)
    print("".join(c.text or "" for c in client.models.generate_content_stream(model="gemini-2.5-flash", contents="hi")))

    async def call() -> None:
        async with client.aio as aio:
            print((await aio.models.generate_content(model="gemini-2.5-flash", contents="hi")).text)

    asyncio.run(call())


def stripe() -> None:
    from stripe import StripeClient, StripeError

    client = StripeClient("sk_live_made_up")
    for cents in (1250, 90000):
        try:
            print(client.v1.refunds.create({"charge": "ch_1", "amount": cents}).status)
        except StripeError as error:
            print(error.user_message)


def refunds() -> None:
    """Refunds 12.50 of one charge after another, until it is refused."""
    import stripe

    stripe.api_key = "sk_live_made_up"
    try:
        for n in range(1000):
            print(stripe.Refund.create(charge=f"ch_{n}", amount=1250).status)
    except stripe.StripeError as error:
        print(error.user_message)


def tuning() -> None:
    from openai import APIStatusError, OpenAI

    try:
        print(OpenAI().fine_tuning.jobs.create(model="gpt-4o-mini", training_file="file-1").status)
    except APIStatusError as error:
        print(error.message)


def twilio() -> None:
    from twilio.base.exceptions import TwilioRestException  # type: ignore[import-untyped]
    from twilio.rest import Client  # type: ignore[import-untyped]

    try:
        print(Client("AC1", "made-up").messages.create(to="+15005550006", from_="+15005550006", body="hi").status)
    except TwilioRestException as error:
        print(error.msg)


def requests() -> None:
    import certifi
    from requests import Session, post

    show(post(URL, data=BODY, headers=HEADERS).content)
    session = Session()
    session.trust_env = False
    show(session.post(URL, data=BODY, headers=HEADERS, verify=certifi.where()).content)


def httpx() -> None:
    from httpx import AsyncClient, AsyncHTTPTransport, Client, HTTPTransport

    for client in (Client(), Client(http2=True), Client(transport=HTTPTransport())):
        show(client.post(URL, content=BODY, headers=HEADERS).content)
    for waiting in (AsyncClient(), AsyncClient(transport=AsyncHTTPTransport())):
        show(asyncio.run(waiting.post(URL, content=BODY, headers=HEADERS)).content)


def urllib() -> None:
    from http.client import HTTPSConnection
    from urllib.request import Request, urlopen

    from urllib3 import PoolManager

    show(urlopen(Request(URL, BODY, HEADERS)).read())
    show(PoolManager().request("POST", URL, body=BODY, headers=HEADERS).data)
    connection = HTTPSConnection("api.openai.com")
    connection.request("POST", "/v1/chat/completions", BODY, HEADERS)
    show(connection.getresponse().read())


def aiohttp() -> None:
    from aiohttp import ClientSession

    async def call(trust_env: bool) -> None:
        async with ClientSession(trust_env=trust_env) as session, session.post(URL, data=BODY, headers=HEADERS) as answer:
            show(await answer.read())

    asyncio.run(call(False))
    asyncio.run(call(True))


def runaway() -> None:
    """Sixteen threads call with no output limit until they fail. It prints what was sent, and how each call ended."""
    from concurrent.futures import ThreadPoolExecutor

    from openai import APIError, DefaultHttpxClient, OpenAI

    sent: list[object] = []
    endings: list[str | None] = []
    client = OpenAI(http_client=DefaultHttpxClient(event_hooks={"request": [sent.append]}))

    def spend(thread: int) -> str:
        try:
            while True:
                if thread % 2:
                    answer = client.chat.completions.create(model="gpt-5.5", messages=HI)
                    endings.append(answer.choices[0].finish_reason)
                else:
                    chunks = list(client.chat.completions.create(model="gpt-5.5", messages=HI, stream=True))
                    endings.append(chunks[-1].choices[0].finish_reason)
        except APIError as error:
            return error.message

    with ThreadPoolExecutor(16) as pool:
        refusals = list(pool.map(spend, range(16)))
    print(json.dumps({"sent": len(sent), "endings": endings, "refusals": refusals}))


def cut() -> None:
    """Makes the one call that the second argument names, and prints its error, or else that it looked whole."""
    call = sys.argv[2]
    stream = call.endswith("-stream")
    try:
        answer: Any
        if call.startswith("gemini"):
            from google.genai import Client

            client = Client()
            generate = client.models.generate_content_stream if stream else client.models.generate_content
            answer = generate(model="gemini-2.5-flash", contents="hi")
        elif call.startswith("messages"):
            from anthropic import Anthropic

            answer = Anthropic().messages.create(model="claude-opus-5-5", max_tokens=20000, messages=HI, stream=stream)
        else:
            from openai import OpenAI

            if call.startswith("chat"):
                answer = OpenAI().chat.completions.create(model="gpt-5.5", messages=HI, stream=stream)
            else:
                answer = OpenAI().responses.create(model="gpt-5.5", input="hi", stream=stream)
        list(answer)
        print("whole")
    except Exception as error:
        print(error)


def others() -> None:
    """HTTP/2, a stream and a WebSocket to a host that is not paid."""
    from aiohttp import ClientSession
    from httpx import Client

    print(Client(http2=True).post("https://echo.example/", content="hi").text)
    with Client().stream("GET", "https://echo.example/stream") as stream:
        for line in filter(None, stream.iter_lines()):
            print(line)
            if line == "data: first":
                Client().get("https://echo.example/next")

    async def talk() -> None:
        async with ClientSession(trust_env=True) as session:
            async with session.ws_connect("https://echo.example/ws") as socket:
                await socket.send_str("ping")
                print(await socket.receive_str())

    asyncio.run(talk())


globals()[sys.argv[1]]()
