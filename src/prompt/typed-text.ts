/** SillyTavern reads the note and the player's message from text boxes, where every line break is `\n`. */
export function asTyped(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}
