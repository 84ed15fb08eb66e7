// orca-tui loads this before Gemini CLI on a saved account.
//
// Gemini reads one .env file: the nearest to its folder, and its home's only if there is no other. So a project's key,
// or the one in the user's own ~/.gemini, would take the place of the account's. It leaves alone what is set already.
const fs = require("node:fs");
const path = require("node:path");

const { ORCA_GEMINI_LOGIN_VARIABLES: names, ORCA_GEMINI_NODE_OPTIONS: usersOptions, GEMINI_CLI_HOME: home } = process.env;

// A licence belongs to a project, so the account's own choice of one counts. Other programs use the user's.
const PROJECT_VARIABLES = ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_LOCATION"];

function valueIn(file, name) {
  try {
    return require("node:util").parseEnv(fs.readFileSync(file, "utf8"))[name];
  } catch {
    return undefined;
  }
}

function filesAbove(folder) {
  const here = [path.join(folder, ".gemini", ".env"), path.join(folder, ".env")];
  return path.dirname(folder) === folder ? here : here.concat(filesAbove(path.dirname(folder)));
}

if (names && home) {
  const others = filesAbove(process.cwd());
  const ownValue = (name) => valueIn(path.join(home, ".gemini", ".env"), name) ?? valueIn(path.join(home, ".env"), name);
  for (const name of PROJECT_VARIABLES) {
    const own = ownValue(name);
    if (own !== undefined) process.env[name] = own;
  }
  for (const name of names.split(" ").filter((name) => !(name in process.env))) {
    const own = ownValue(name);
    if (own !== undefined) process.env[name] = own;
    else if (others.some((file) => valueIn(file, name) !== undefined)) process.env[name] = "";
  }
  // The agent's own commands are not to load this.
  if (usersOptions) process.env.NODE_OPTIONS = usersOptions;
  else delete process.env.NODE_OPTIONS;
  delete process.env.ORCA_GEMINI_LOGIN_VARIABLES;
  delete process.env.ORCA_GEMINI_NODE_OPTIONS;
}
