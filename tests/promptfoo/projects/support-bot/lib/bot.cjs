module.exports = class Bot {
  constructor(options) {
    this.answers = options.config.answers;
  }
  id() {
    return "bot";
  }
  async callApi(prompt, context) {
    if (context.vars.question.includes("outage")) return { error: "503 from the search index" };
    const topic = Object.keys(this.answers).find((word) => context.vars.question.toLowerCase().includes(word));
    const turns = prompt.startsWith("[\n") ? JSON.parse(prompt).length : 1;
    return { output: topic ? this.answers[topic] : `No answer to ${prompt}`, metadata: { turns } };
  }
};
