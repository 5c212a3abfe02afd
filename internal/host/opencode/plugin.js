// This plugin hands OpenCode's tool calls to vaduno-hook. 'vaduno-hook init --host opencode' writes it, and undoes any edit.
import { execFile } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"

/** The program and its arguments, which no shell ever reads. @type {string[]} */
const command = []
const broken = "vaduno: INTERNAL_ERROR: the spend guard is missing, too slow or broken, so no tool may run. Ask the user to run vaduno-hook doctor."

/**
 * @typedef {{ decision?: string, reason?: string, message?: string, context?: string, while?: string, variables?: string }} Reply
 * @typedef {{ tool: string, sessionID: string, callID: string }} Call
 * @typedef {{ info?: { id: string, parentID?: string }, part?: Call & { state?: { status: string, input: unknown } } }} News
 */

/** Gives the program's reply, which is empty if it is missing, slow or not JSON. @type {(event: object) => Promise<Reply>} */
const send = (event) =>
  new Promise((done, fail) => {
    const child = execFile(command[0], command.slice(1), { timeout: 10_000, killSignal: "SIGKILL" }, (error, out) => (error ? fail(error) : done(out)))
    child.stdin?.on("error", () => {}).end(JSON.stringify(event))
  }).then((out) => JSON.parse(out) ?? {}).catch(() => ({}))

/** @param {{ directory: string, client: { tui: { showToast(toast: object): Promise<unknown> } } }} host */
export const VadunoHook = async ({ directory, client }) => {
  /** A subagent spends from the session that started it. @type {Map<string, string>} */
  const roots = new Map()
  /** @type {Map<string, Promise<Reply>>} */
  const started = new Map()
  /** The calls that were let through and have not ended. @type {Set<string>} */
  const running = new Set()
  const root = (/** @type {string} */ id) => roots.get(id) ?? id
  const key = (/** @type {Call} */ call) => call.sessionID + " " + call.callID

  /** @type {(event: string, input: { sessionID: string }, output?: object) => Promise<Reply>} */
  const ask = async (event, input, output) => {
    const reply = await send({ event, directory, session: root(input.sessionID), input, output })
    if (reply.message) client.tui.showToast({ body: { message: reply.message, variant: "warning" } }).catch(() => {})
    return reply
  }
  /** Starts a session once, or again if the program did not answer. @type {(id?: string) => Promise<Reply>} */
  const start = async (id) => {
    if (!id) return {}
    const sessionID = root(id)
    const reply = started.get(sessionID) ?? ask("session.start", { sessionID })
    started.set(sessionID, reply)
    if (!(await reply).decision && command[1] === "hook") started.delete(sessionID)
    return reply
  }

  return {
    /** @type {(input: Call, output: object) => Promise<void>} */
    "tool.execute.before": async (input, output) => {
      await start(input.sessionID)
      const { decision, reason } = await ask("tool.execute.before", input, output)
      if (decision !== "pass" && command[1] !== "observe") throw new Error(reason ?? broken)
      running.add(key(input))
    },
    /** @type {(input: Call, output: object) => Promise<void>} */
    "tool.execute.after": async (input, output) => {
      running.delete(key(input))
      await ask("tool.execute.after", input, output)
    },
    /** @type {(input: { sessionID?: string }, output: { env: Record<string, string> }) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      const from = await start(sessionID)
      if (!from.while || !from.variables || !existsSync(from.while) || !existsSync(from.variables)) return
      for (const { name, value, separator } of JSON.parse(readFileSync(from.variables, "utf8"))) {
        const old = env[name] ?? process.env[name]
        env[name] = separator && old ? value + separator + old : value
      }
    },
    /** @type {(input: { sessionID?: string }, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const { context } = await start(sessionID)
      if (context) system.push([...system.splice(-1), context].join("\n\n")) // Some models take only one system message.
    },
    /** @type {(input: { event: { type: string, properties?: News } }) => Promise<void>} */
    event: async ({ event: { type, properties: { info, part } = {} } }) => {
      if (type.startsWith("session.") && info?.parentID) roots.set(info.id, root(info.parentID))
      if (part?.state?.status === "error" && running.delete(key(part))) await ask("tool.execute.error", part, { args: part.state.input })
    },
  }
}
