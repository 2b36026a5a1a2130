export const stackEvents = {};
