import { join } from "node:path";
import { open } from "lmdb";
import { inScratchDir, type Measure, sampleInTurn, spread, timed, withEngine } from "../instruments.js";
import { Writer } from "../workload.js";

const chatCount = 256;
const messagesPerRound = 32;

export const measure: Measure = ({ quick }) =>
  inScratchDir((dir) =>
    withEngine(dir, async (engine) => {
      const writer = new Writer(30);
      const texts = Array.from({ length: 1000 }, (_, index) => (index % 2 ? writer.replyText() : writer.userText()));
      const chats = await Promise.all(Array.from({ length: chatCount }, () => engine.chats.create()));
      const bare = open<string, [string, number]>({
        path: join(dir, "bare.mdb"),
        overlappingSync: false,
        encoding: "string",
      });
      let sent = 0;
      const nextText = () => texts[sent++ % texts.length] ?? "";
      // Every chat waits for each of its writes to be on disk before it sends the next.
      const round = (write: (chat: (typeof chats)[number]) => Promise<unknown>) => () =>
        timed(() =>
          Promise.all(
            chats.map(async (chat) => {
              for (let count = 0; count < messagesPerRound; count++) await write(chat);
            }),
          ),
        );
      const { ours, floor } = await sampleInTurn(
        { rounds: quick ? 6 : 12, warmUp: 2 },
        {
          ours: round((chat) => chat.addMessage({ text: nextText() })),
          floor: round((chat) => bare.put([chat.id, sent], nextText())),
        },
      );
      await bare.close();
      const { alone } = await sampleInTurn(
        { rounds: 300, warmUp: 0 },
        { alone: () => timed(() => chats[0]?.addMessage({ text: nextText() })) },
      );
      // Totals, as only some rounds save the views.
      const perSecond = (rounds: number[]) =>
        (1000 * rounds.length * chatCount * messagesPerRound) / rounds.reduce((total, ms) => total + ms);
      return {
        "append-vs-lmdb": perSecond(ours) / perSecond(floor),
        "appends-per-second": perSecond(ours),
        "bare-puts-per-second": perSecond(floor),
        ...spread("append-alone", alone),
      };
    }),
  );
