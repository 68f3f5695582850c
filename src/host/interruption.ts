// Pi gives a handler of `agent_before_settle` no signal, and its own abort, and so its shutdown, waits for that handler.
import type { AgentSession } from "@mariozechner/pi-coding-agent";

/** Waits for `event`, unless the agent is aborted or sent a message first. */
export async function unlessInterrupted(agent: AgentSession["agent"], event: Promise<unknown>): Promise<void> {
  const { abort, steer, followUp } = agent;
  try {
    await new Promise<unknown>((resolve, reject) => {
      agent.abort = () => resolve(abort.call(agent));
      agent.steer = (message) => resolve(steer.call(agent, message));
      agent.followUp = (message) => resolve(followUp.call(agent, message));
      event.then(resolve, reject);
    });
  } finally {
    Object.assign(agent, { abort, steer, followUp });
  }
}
