module.exports.terse = async ({ vars, provider }) => `[${provider.label}] ${vars.question}`;
