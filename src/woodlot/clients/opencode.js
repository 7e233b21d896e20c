// woodlot's plugin for OpenCode. It turns what happens there into calls of woodlot's hook, in Claude Code's shape.
// A line that defines `woodlot`, with the hook's command and the allowed commands, is put above this at launch.
import { spawn } from "node:child_process";

const DIALOG_DELAY = 400; // ms; under --auto, a dialog is reported and then answered at once

export const Woodlot = async ({ directory, client }) => {
  const parents = new Map(); // a subagent's session -> the one that started it
  const working = new Set();
  const words = new Map(); // session -> the text parts of its latest message
  const calls = new Set();
  const dialogs = new Set();
  let announced = "";
  let queue = Promise.resolve();

  const rootOf = (session) => (parents.has(session) ? rootOf(parents.get(session)) : session);

  const run = (event, session, fields) =>
    new Promise((resolve, reject) => {
      const child = spawn("/bin/sh", ["-c", woodlot.hook], { cwd: "/" });
      let out = "";
      let err = "";
      child.stdout.setEncoding("utf8").on("data", (text) => (out += text));
      child.stderr.setEncoding("utf8").on("data", (text) => (err += text));
      child.stdin.on("error", () => {}); // its exit code says why
      child.on("error", reject);
      child.on("close", (code) => (code === 0 ? resolve(out) : reject(new Error(err || "woodlot's hook failed"))));
      const who = { session_id: rootOf(session), agent_id: parents.has(session) ? session : "" };
      child.stdin.end(JSON.stringify({ hook_event_name: event, cwd: directory, ...who, ...fields }));
    }).then((out) => JSON.parse(out || "{}"));

  // Reports keep their order, and one that fails stops nothing.
  const tell = (event, session, fields = {}) =>
    (queue = queue.then(() => run(event, session, fields)).catch(() => ({})));

  const contextIn = (reply) => reply.hookSpecificOutput?.additionalContext;

  const ask = async ({ id, sessionID, tool }, tool_name, tool_input) => {
    dialogs.add(id);
    await new Promise((resolve) => setTimeout(resolve, DIALOG_DELAY));
    if (!dialogs.has(id)) return undefined;
    const fields = { tool_name, tool_input, tool_use_id: tool?.callID, agent_id: "" };
    const reply = await run("PermissionRequest", sessionID, fields).catch(() => ({}));
    return dialogs.has(id) ? reply.hookSpecificOutput?.decision : undefined;
  };

  const post = (url, body) => client._client.post({ url, body, headers: { "Content-Type": "application/json" } });

  const endTurn = async (session, event, fields) => {
    if (!working.delete(session)) return; // it says "idle" twice after an error
    const { reason } = await tell(event, session, fields);
    if (reason)
      await client.session.promptAsync({ path: { id: session }, body: { parts: [{ type: "text", text: reason }] } });
  };

  const on = {
    "session.created": ({ info }) => info.parentID && parents.set(info.id, info.parentID),
    "session.status": ({ sessionID, status }) =>
      status.type === "retry" && tell("StopFailure", sessionID, { error: status.message }),
    "session.error": ({ sessionID, error }) =>
      parents.has(sessionID) ||
      endTurn(sessionID, error?.name === "MessageAbortedError" ? "Interrupt" : "StopFailure", {
        error: error?.data?.message,
      }),
    "session.idle": ({ sessionID }) =>
      endTurn(sessionID, "Stop", { last_assistant_message: [...(words.get(sessionID)?.values() ?? [])].join("\n") }),
    "message.part.updated": ({ part }) => {
      if (part.type === "step-start") words.set(part.sessionID, new Map());
      if (part.type === "text") words.get(part.sessionID)?.set(part.id, part.text);
      // No hook follows a call that failed or was refused.
      if (part.state?.status === "error" && calls.delete(part.callID))
        tell("PostToolUse", part.sessionID, { tool_use_id: part.callID });
    },
    "permission.asked": async (asked) => {
      const subject = asked.metadata?.command ? {} : { query: asked.patterns.join("\n") };
      const decision = await ask(asked, asked.permission, { ...subject, ...asked.metadata });
      if (!decision) return;
      const reply = decision.behavior === "allow" ? { reply: "once" } : { reply: "reject", message: decision.message };
      await post(`/permission/${asked.id}/reply`, reply);
    },
    "question.asked": async (asked) => {
      const questions = asked.questions.map((one) => ({ ...one, multiSelect: one.multiple === true }));
      const decision = await ask(asked, "AskUserQuestion", { questions });
      const answers = decision?.updatedInput?.answers;
      if (answers)
        await post(`/question/${asked.id}/reply`, { answers: questions.map((one) => [answers[one.question]]) });
      else if (decision) await post(`/question/${asked.id}/reject`, {});
    },
  };
  for (const event of ["permission.replied", "question.replied", "question.rejected"]) {
    on[event] = ({ requestID, sessionID }) =>
      dialogs.delete(requestID) && dialogs.size === 0 && tell("Answered", sessionID);
  }

  tell("SessionStart", "");
  return {
    config: async (config) => {
      const rules = (given) => (typeof given === "string" ? { "*": given } : (given ?? {}));
      const allowed = Object.fromEntries(woodlot.allowed.map((prefix) => [`${prefix} *`, "allow"]));
      config.permission = rules(config.permission);
      config.permission.bash = { ...rules(config.permission.bash), ...allowed };
    },
    event: async ({ event }) => {
      Promise.resolve(on[event.type]?.(event.properties)).catch(() => {}); // a dialog may wait for days
    },
    "shell.env": async ({ sessionID }, { env }) => {
      env.OPENCODE_SESSION_ID = rootOf(sessionID ?? announced);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      if (!parents.has(sessionID) && sessionID !== announced) {
        announced = sessionID;
        tell("SessionStart", sessionID);
      }
      working.add(sessionID);
      words.delete(sessionID);
      const texts = parts.filter((part) => part.type === "text");
      const context = contextIn(
        await tell("UserPromptSubmit", sessionID, { prompt: texts.map((part) => part.text).join("\n") }),
      );
      if (context && texts.length) texts.at(-1).text += `\n\n${context}`;
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      await queue;
      const reply = await run("PreToolUse", sessionID, { tool_name: tool, tool_input: args, tool_use_id: callID });
      const denial = reply.hookSpecificOutput?.permissionDecisionReason;
      if (denial) throw new Error(denial);
      calls.add(callID);
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      calls.delete(callID);
      const fields = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response: output?.output };
      const context = contextIn(await tell("PostToolUse", sessionID, fields));
      if (context && output) output.output += `\n\n${context}`;
    },
    dispose: async () => tell("SessionEnd", announced),
  };
};
