export const commands = {
  names: (turns) => turns.map(({ name }) => name).join('\n'),
};
