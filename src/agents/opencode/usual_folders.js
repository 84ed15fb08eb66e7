// orca-tui's plugin for OpenCode on a saved account.
//
// XDG_DATA_HOME chooses the account, and would move the data of every program that the agent runs. OpenCode has read
// it by now, so the user's own value goes back.
const users = process.env.ORCA_USERS_DATA_HOME || undefined;

export const UsualFolders = async () => {
  if (users) process.env.XDG_DATA_HOME = users;
  else delete process.env.XDG_DATA_HOME;
  return {
    "shell.env": async (_, output) => {
      output.env.XDG_DATA_HOME = users;
    },
  };
};
