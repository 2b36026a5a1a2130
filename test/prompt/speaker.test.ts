import { expect, test } from "vitest";
import { defaultSettings, type GroupSettings } from "../../src/domain/chat-settings.js";
import { chooseSpeaker } from "../../src/prompt/index.js";
import { type Said, sceneOf } from "./scene.js";

interface Turn {
  last?: string;
  muted?: string[];
  nextSpeaker?: GroupSettings["nextSpeaker"];
}

async function next(said: Said, { last, muted = [], nextSpeaker = "mention" }: Turn = {}) {
  const { group = [], history } = sceneOf({ guests: [{ name: "Old Finn" }, { name: "灯守" }], chat: [said] });
  const members = group.map(({ card }) => ({ card, muted: muted.includes(card.name) }));
  const lastCard = members.find(({ card }) => card.name === last)?.card;
  return (await chooseSpeaker(members, history, { ...defaultSettings.group, nextSpeaker }, lastCard))?.card.name;
}

test.each<[string, Said, Turn, string | undefined]>([
  ["the first who is named", "old finn, where is Mira?", {}, "Old Finn"],
  ["one word of a name", "Finn!", {}, "Old Finn"],
  ["a name inside text without spaces", "你好灯守先生", {}, "灯守"],
  ["the next in turn, when a name is only part of a word", "A miracle", { last: "Mira" }, "Old Finn"],
  ["not someone who names themself", { role: "assistant", text: "Mira waves at 灯守" }, { last: "Mira" }, "灯守"],
  ["not a muted member, even if named", "Finn?", { last: "Mira", muted: ["Old Finn"] }, "灯守"],
  ["the first again after the last", "Hello", { last: "灯守" }, "Mira"],
  ["the next in turn whoever is named, if the chat says so", "Finn!", { nextSpeaker: "in-turn" }, "Mira"],
  ["nobody when all are muted", "Hello", { muted: ["Mira", "Old Finn", "灯守"] }, undefined],
])("the next speaker is %s", async (_, said, turn, expected) => {
  expect(await next(said, turn)).toBe(expected);
});
