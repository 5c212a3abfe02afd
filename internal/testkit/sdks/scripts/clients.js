// Calls the paid APIs as a user's script does, and prints the text of each answer. Nothing here knows of the meter.
// The first argument names a client. Each imports its own SDK, because importing them all takes seconds.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http2 from "node:http2";
import https from "node:https";
import { text } from "node:stream/consumers";
import { rootCertificates } from "node:tls";
import { Worker } from "node:worker_threads";

const url = "https://api.openai.com/v1/chat/completions";
const messages = [{ role: /** @type {const} */ ("user"), content: "hi" }];
const chat = { model: "gpt-4o-mini", messages, max_tokens: 50 };
const body = JSON.stringify(chat);
const headers = { authorization: "Bearer made-up", "content-type": "application/json" };
const post = { method: /** @type {const} */ ("POST"), headers, body };

/** @param {string} answer */
function show(answer) {
  console.log(JSON.parse(answer).choices[0].message.content);
}

/**
 * @template T
 * @param {AsyncIterable<T>} stream
 * @param {(event: T) => string | null | undefined} textOf
 */
async function showStream(stream, textOf) {
  let all = "";
  for await (const event of stream) all += textOf(event) ?? "";
  console.log(all);
}

/** @param {https.RequestOptions} options */
async function request(options) {
  const [response] = await once(https.request(url, { ...post, ...options }).end(body), "response");
  show(await text(response));
}

/** @type {Record<string, () => Promise<void>>} */
const clients = {
  async openai() {
    const client = new (await import("openai")).OpenAI();
    console.log((await client.chat.completions.create(chat)).choices[0].message.content);
    // choices[0] fails on the chunk that carries usage, which this script did not ask for.
    await showStream(await client.chat.completions.create({ ...chat, stream: true }), (c) => c.choices[0].delta.content);
    const input = { model: "gpt-4o", input: "hi" };
    console.log((await client.responses.create(input)).output_text);
    await showStream(await client.responses.create({ ...input, stream: true }), (e) => (e.type === "response.output_text.delta" ? e.delta : ""));
    const { data } = await client.embeddings.create({ model: "text-embedding-3-small", input: "hi" });
    console.log(data[0].embedding[0] === 1 && "vector");
    console.log((await client.models.list()).data[0].id);
  },

  async anthropic() {
    const client = new (await import("@anthropic-ai/sdk")).Anthropic();
    const input = { model: "claude-haiku-4-5", max_tokens: 50, messages };
    const [block] = (await client.messages.create(input)).content;
    console.log(block.type === "text" && block.text);
    console.log(await client.messages.stream(input).finalText());
  },

  async google() {
    const { models } = new (await import("@google/genai")).GoogleGenAI({});
    const input = { model: "gemini-2.5-flash", contents: "hi" };
    console.log((await models.generateContent(input)).text);
    await showStream(await models.generateContentStream(input), (chunk) => chunk.text);
  },

  async stripe() {
    const client = new (await import("stripe")).default("sk_live_made_up");
    for (const amount of [1250, 90000]) {
      console.log(await client.refunds.create({ charge: "ch_1", amount }).then((refund) => refund.status, (error) => error.message));
    }
  },

  // Refunds 12.50 of one charge after another, until it is refused.
  async refunds() {
    const client = new (await import("stripe")).default("sk_live_made_up");
    try {
      for (let n = 1; ; n++) console.log((await client.refunds.create({ charge: `ch_${n}`, amount: 1250 })).status);
    } catch (error) {
      console.log(error instanceof Error && error.message);
    }
  },

  async tuning() {
    const client = new (await import("openai")).OpenAI();
    const creating = client.fineTuning.jobs.create({ model: "gpt-4o-mini", training_file: "file-1" });
    console.log(await creating.then((job) => job.status, (error) => error.message));
  },

  async twilio() {
    const client = (await import("twilio")).default("AC1", "made-up");
    const sending = client.messages.create({ to: "+15005550006", from: "+15005550006", body: "hi" });
    console.log(await sending.then((message) => message.status, (error) => error.message));
  },

  async fetch() {
    show(await (await fetch(url, post)).text());
  },

  async undici() {
    const { Agent, EnvHttpProxyAgent, request } = await import("undici");
    for (const dispatcher of [new Agent(), new Agent({ allowH2: true }), new EnvHttpProxyAgent()]) {
      show(await (await request(url, { ...post, dispatcher })).body.text());
    }
  },

  async axios() {
    const axios = (await import("axios")).default;
    for (const proxy of /** @type {const} */ ([undefined, false])) {
      show((await axios.post(url, body, { headers, proxy, responseType: "text" })).data);
    }
  },

  async https() {
    // The pool's socket is used twice, and must not keep the process alive afterwards.
    const pool = new https.Agent({ keepAlive: true });
    for (const agent of [undefined, false, pool, pool, new https.Agent({ ca: [...rootCertificates] })]) await request({ agent });
  },

  async http2() {
    const session = http2.connect(url);
    show(await text(session.request({ ":method": "POST", ":path": new URL(url).pathname, ...headers }).end(body)));
    session.close();
  },

  async offspring() {
    const self = new URL(import.meta.url);
    process.stdout.write(execFileSync(process.execPath, [process.argv[1], "fetch"]));
    await once(new Worker(self, { argv: ["fetch"] }), "exit");
  },

  async upload() {
    const large = JSON.stringify({ ...chat, messages: [{ role: "user", content: "word ".repeat(60_000) }] });
    show(await (await fetch(url, { ...post, body: large })).text());
  },

  // It makes the one call that the second argument names, and prints its error, or else that it looked whole.
  async cut() {
    const [api, stream] = [process.argv[3].split("-")[0], process.argv[3].endsWith("-stream")];
    const openai = async () => new (await import("openai")).OpenAI();
    /** @type {Record<string, () => Promise<any>>} */
    const calls = {
      chat: async () => (await openai()).chat.completions.create({ model: "gpt-5.5", messages, stream }),
      responses: async () => (await openai()).responses.create({ model: "gpt-5.5", input: "hi", stream }),
      async messages() {
        const client = new (await import("@anthropic-ai/sdk")).Anthropic();
        return client.messages.create({ model: "claude-opus-5-5", max_tokens: 20000, messages, stream });
      },
      async gemini() {
        const { models } = new (await import("@google/genai")).GoogleGenAI({});
        const input = { model: "gemini-2.5-flash", contents: "hi" };
        return stream ? models.generateContentStream(input) : models.generateContent(input);
      },
    };
    try {
      const answer = await calls[api]();
      if (stream) for await (const _ of answer);
      console.log("whole");
    } catch (error) {
      console.log(String(error));
    }
  },

  async abort() {
    // The provider never answers this one.
    const stalled = "https://api.openai.com/v1/models";
    await fetch(stalled, { signal: AbortSignal.timeout(200) }).catch((error) => console.log(error.name));
    const waiting = https.get(stalled, { timeout: 200 }).on("error", () => {});
    await once(waiting, "timeout");
    waiting.destroy();
    console.log("timeout");
  },
};

await clients[process.argv[2]]();
