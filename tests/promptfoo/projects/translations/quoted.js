module.exports = (text) => `«${text}»`;
