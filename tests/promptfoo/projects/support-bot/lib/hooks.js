module.exports.extend = (name, context) => {
  if (name === "beforeAll") {
    context.suite.tests.push({ vars: { question: "Hello?", tier: "gold" }, assert: [{ type: "contains", value: "GOLD" }] });
    return context;
  }
};
