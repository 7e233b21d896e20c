// woodlot's plugin for OpenCode. It turns what happens there into calls of woodlot's hook, in Claude Code's shape.
// A line that defines `woodlot`, with the hook's command and the allowed commands and folders, is put above this
// at launch.
import { spawn } from "node:child_process";

const DIALOG_DELAY = 400; // ms; under --auto, a dialog is reported and then answered at once

/** Return a permission setting as an object of rules. A plain string is one rule for everything. */
const asRules = (setting) => {
  if (typeof setting === "string") return { "*": setting };
  return setting ?? {};
};

/** Return a permission setting's rules, with rules added that allow these patterns. */
const withAllowed = (setting, patterns) => {
  const allowed = Object.fromEntries(patterns.map((pattern) => [pattern, "allow"]));
  // The last rule that matches wins, so these go after the user's default and before their other rules.
  const { "*": byDefault, ...usersRules } = asRules(setting);
  return { ...(byDefault && { "*": byDefault }), ...allowed, ...usersRules };
};

export const Woodlot = async ({ directory, client }) => {
  const parents = new Map(); // a subagent's session -> the one that started it
  const workingSessions = new Set();
  const lastMessages = new Map(); // session -> the text parts of its latest message
  const runningCalls = new Set();
  const openDialogs = new Set();
  let currentSession = "";
  let pendingReports = Promise.resolve();

  /** Return the top-level session that a subagent's session belongs to. */
  const rootSession = (session) => (parents.has(session) ? rootSession(parents.get(session)) : session);

  /** Call woodlot's hook with an event, and resolve to its parsed reply. Reject if the hook fails. */
  const runHook = (event, session, fields) =>
    new Promise((resolve, reject) => {
      const child = spawn("/bin/sh", ["-c", woodlot.hook], { cwd: "/" });
      let out = "";
      let err = "";
      child.stdout.setEncoding("utf8").on("data", (text) => (out += text));
      child.stderr.setEncoding("utf8").on("data", (text) => (err += text));
      child.stdin.on("error", () => {}); // its exit code says why
      child.on("error", reject);
      child.on("close", (code) => (code === 0 ? resolve(out) : reject(new Error(err || "woodlot's hook failed"))));
      const who = { session_id: rootSession(session), agent_id: parents.has(session) ? session : "" };
      child.stdin.end(JSON.stringify({ hook_event_name: event, cwd: directory, ...who, ...fields }));
    }).then((out) => JSON.parse(out || "{}"));

  /** Call the hook once all earlier reports are done, and resolve to its reply. A failure gives an empty reply. */
  const report = (event, session, fields = {}) => {
    pendingReports = pendingReports.then(() => runHook(event, session, fields)).catch(() => ({}));
    return pendingReports;
  };

  const addedContext = (reply) => reply.hookSpecificOutput?.additionalContext;

  /** Report a dialog, and resolve to the answer given through woodlot, or to undefined if it closes another way. */
  const awaitDecision = async ({ id, sessionID, tool }, tool_name, tool_input) => {
    openDialogs.add(id);
    await new Promise((resolve) => setTimeout(resolve, DIALOG_DELAY));
    if (!openDialogs.has(id)) return undefined;
    const fields = { tool_name, tool_input, tool_use_id: tool?.callID, agent_id: "" };
    const reply = await runHook("PermissionRequest", sessionID, fields).catch(() => ({}));
    return openDialogs.has(id) ? reply.hookSpecificOutput?.decision : undefined;
  };

  /** Send a request to OpenCode's own API. */
  const post = (url, body) => client._client.post({ url, body, headers: { "Content-Type": "application/json" } });

  /** Report the end of a turn. If the hook gives a reason to go on, send that as the next prompt. */
  const endTurn = async (session, event, fields) => {
    if (!workingSessions.delete(session)) return; // it says "idle" twice after an error
    const { reason } = await report(event, session, fields);
    if (reason)
      await client.session.promptAsync({ path: { id: session }, body: { parts: [{ type: "text", text: reason }] } });
  };

  const eventHandlers = {
    "session.created": ({ info }) => {
      if (info.parentID) parents.set(info.id, info.parentID);
    },
    "session.status": ({ sessionID, status }) => {
      if (status.type === "retry") report("StopFailure", sessionID, { error: status.message });
    },
    "session.error": async ({ sessionID, error }) => {
      if (parents.has(sessionID)) return; // a subagent's error does not end the turn
      const event = error?.name === "MessageAbortedError" ? "Interrupt" : "StopFailure";
      await endTurn(sessionID, event, { error: error?.data?.message });
    },
    "session.idle": async ({ sessionID }) => {
      const texts = lastMessages.get(sessionID)?.values() ?? [];
      await endTurn(sessionID, "Stop", { last_assistant_message: [...texts].join("\n") });
    },
    "message.part.updated": ({ part }) => {
      if (part.type === "step-start") lastMessages.set(part.sessionID, new Map());
      if (part.type === "text") lastMessages.get(part.sessionID)?.set(part.id, part.text);
      // No hook follows a call that failed or was refused.
      if (part.state?.status === "error" && runningCalls.delete(part.callID))
        report("PostToolUse", part.sessionID, { tool_use_id: part.callID });
    },
    "permission.asked": async (asked) => {
      const subject = asked.metadata?.command ? {} : { query: asked.patterns.join("\n") };
      const decision = await awaitDecision(asked, asked.permission, { ...subject, ...asked.metadata });
      if (!decision) return;
      const reply = decision.behavior === "allow" ? { reply: "once" } : { reply: "reject", message: decision.message };
      await post(`/permission/${asked.id}/reply`, reply);
    },
    "question.asked": async (asked) => {
      const questions = asked.questions.map((question) => ({ ...question, multiSelect: question.multiple === true }));
      const decision = await awaitDecision(asked, "AskUserQuestion", { questions });
      const answers = decision?.updatedInput?.answers;
      if (answers)
        await post(`/question/${asked.id}/reply`, {
          answers: questions.map((question) => [answers[question.question]]),
        });
      else if (decision) await post(`/question/${asked.id}/reject`, {});
    },
  };
  for (const event of ["permission.replied", "question.replied", "question.rejected"]) {
    eventHandlers[event] = ({ requestID, sessionID }) => {
      const wasOpen = openDialogs.delete(requestID);
      if (wasOpen && openDialogs.size === 0) report("Answered", sessionID);
    };
  }

  report("SessionStart", "");
  return {
    config: async (config) => {
      config.permission = asRules(config.permission);
      config.permission.bash = withAllowed(config.permission.bash, woodlot.allowed);
      if (woodlot.folders.length)
        config.permission.external_directory = withAllowed(config.permission.external_directory, woodlot.folders);
    },
    event: async ({ event }) => {
      Promise.resolve(eventHandlers[event.type]?.(event.properties)).catch(() => {}); // a dialog may wait for days
    },
    "shell.env": async ({ sessionID }, { env }) => {
      env.OPENCODE_SESSION_ID = rootSession(sessionID ?? currentSession);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      if (!parents.has(sessionID) && sessionID !== currentSession) {
        currentSession = sessionID;
        report("SessionStart", sessionID);
      }
      workingSessions.add(sessionID);
      lastMessages.delete(sessionID);
      const texts = parts.filter((part) => part.type === "text");
      const prompt = texts.map((part) => part.text).join("\n");
      const context = addedContext(await report("UserPromptSubmit", sessionID, { prompt }));
      if (context && texts.length) texts.at(-1).text += `\n\n${context}`;
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      await pendingReports;
      const reply = await runHook("PreToolUse", sessionID, { tool_name: tool, tool_input: args, tool_use_id: callID });
      const denial = reply.hookSpecificOutput?.permissionDecisionReason;
      if (denial) throw new Error(denial);
      runningCalls.add(callID);
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      runningCalls.delete(callID);
      const fields = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response: output?.output };
      const exitCode = output?.metadata?.exit;
      const context = addedContext(await report("PostToolUse", sessionID, { ...fields, exit_code: exitCode }));
      if (context && output) output.output += `\n\n${context}`;
    },
    dispose: async () => report("SessionEnd", currentSession),
  };
};
