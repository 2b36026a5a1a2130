export const searchEvents = {};
