export const tokenEvents = {};
