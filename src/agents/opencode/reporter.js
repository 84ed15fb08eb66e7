// orca-tui's plugin for OpenCode's terminal. It tells the server of turns and questions, through `options.hook`.
import { spawn } from "node:child_process";

// No event tells that the user has opened another conversation.
const ROUTE_CHECK_MS = 250;
// The first report waits this long for the names of the agents.
const LISTING_PATIENCE_MS = 3000;

// Runs the hook. `printed` resolves when it has ended.
function runHook(command, payload) {
  const child = spawn("/bin/sh", ["-c", `exec ${command}`], { stdio: ["pipe", "pipe", "ignore"] });
  const printed = new Promise((resolve) => {
    let text = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (text += chunk));
    child.on("close", () => resolve(text));
    child.on("error", () => resolve(""));
  });
  child.stdin.on("error", () => {});
  child.stdin.end(JSON.stringify(payload));
  return { child, printed };
}

async function tui(api, options) {
  let conversation;
  let lastViewed;
  let agents;
  let isListingLate = false;
  let reports = Promise.resolve();
  // By the id of a conversation that is at work: what it has said, and why it failed.
  const turns = new Map();
  const holders = new Map();
  const calls = new Set();

  const rootOf = (id) => {
    const parent = api.state.session.get(id)?.parentID;
    return parent ? rootOf(parent) : id;
  };
  const payloadOf = (name, fields) => ({ hook_event_name: name, session_id: conversation ?? "", ...fields });
  // One at a time, so that they arrive in order.
  const report = (name, fields) => {
    const payload = payloadOf(name, fields);
    reports = reports.then(() => runHook(options.hook, { ...payload, agents }).printed);
  };

  const followRoute = () => {
    const viewed = api.route.current.params?.sessionID;
    if (viewed === lastViewed || !api.state.session.get(viewed)) return;
    lastViewed = viewed;
    conversation = rootOf(viewed);
    report("SessionStart");
  };

  const endTurn = (id) => {
    const turn = turns.get(id);
    if (!turns.delete(id) || turns.size > 0) return;
    if (turn.error) report("StopFailure", { error: turn.error });
    if (turn.error || turn.isCancelled) report("Cancel");
    else report("Stop", { last_assistant_message: turn.reply });
  };

  // The hook waits for the user's verdict, and is ended if the pane's own dialog is quicker.
  const hold = async (id, name, request, obey) => {
    const holder = runHook(options.hook, payloadOf(name, { request }));
    holders.set(id, holder.child);
    const printed = await holder.printed;
    if (holders.delete(id) && printed) await obey({ requestID: id, ...JSON.parse(printed) });
  };
  const letGo = ({ requestID }) => {
    holders.get(requestID)?.kill();
    holders.delete(requestID);
  };

  const on = (type, handle) => api.event.on(type, (event) => handle(event.properties));
  on("session.status", ({ sessionID, status }) => {
    if (rootOf(sessionID) !== sessionID) return;
    if (status.type === "idle") return endTurn(sessionID);
    if (turns.has(sessionID)) return;
    turns.set(sessionID, { reply: "" });
    conversation = sessionID;
    const asked = api.state.session.messages(sessionID).findLast((message) => message.role === "user");
    report("UserPromptSubmit", { prompt: api.state.part(asked?.id).find((part) => part.type === "text")?.text });
  });
  on("session.error", ({ sessionID, error }) => {
    const turn = turns.get(sessionID);
    if (!turn) return;
    if (error?.name === "MessageAbortedError") turn.isCancelled = true;
    else turn.error = error?.data?.message ?? error?.name ?? "OpenCode gave no reason";
  });
  on("message.part.updated", ({ part }) => {
    const turn = turns.get(part.sessionID);
    if (!turn) return;
    // Only the agent's own text has a time.
    if (part.type === "text" && part.time?.end) turn.reply = part.text;
    if (part.type !== "tool") return;
    const call = { tool_name: part.tool, tool_input: part.state.input };
    if (part.state.status !== "running") {
      if (calls.delete(part.callID)) report("PostToolUse", call);
    } else if (!calls.has(part.callID)) {
      calls.add(part.callID);
      report("PreToolUse", call);
    }
  });
  on("permission.asked", (request) => {
    // With --auto, OpenCode grants it at once, and never lists it as open.
    setTimeout(() => {
      if (!api.state.session.permission(request.sessionID).some((open) => open.id === request.id)) return;
      hold(request.id, "PermissionRequest", request, (verdict) => api.client.permission.reply(verdict));
    });
  });
  on("question.asked", (request) => {
    hold(request.id, "QuestionRequest", request, (verdict) => {
      return verdict.answers ? api.client.question.reply(verdict) : api.client.question.reject(verdict);
    });
  });
  for (const type of ["permission.replied", "question.replied", "question.rejected"]) on(type, letGo);

  const timer = setInterval(followRoute, ROUTE_CHECK_MS);
  api.lifecycle.onDispose(() => {
    clearInterval(timer);
    for (const holder of holders.values()) holder.kill();
  });
  const listing = api.client.app.agents().then(({ data }) => {
    agents = data.filter((agent) => agent.mode !== "subagent" && !agent.hidden).map((agent) => agent.name);
    // No other report may come before the user has chosen one of them.
    if (isListingLate && options.isFresh && !conversation) report("SessionStart");
  });
  const patience = new Promise((resolve) => setTimeout(resolve, LISTING_PATIENCE_MS)).then(() => (isListingLate = true));
  reports = Promise.race([listing, patience]).catch(() => {});
  // Until an earlier conversation is open, the composer on the screen is that of a new one.
  if (options.isFresh) report("SessionStart");
}

export default { id: "orca-tui", tui };
