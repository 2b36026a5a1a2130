// With `lorelog serve` running and a card imported:
//   DISCORD_TOKEN=... DISCORD_CHANNELS=123,456 LORELOG_CARD=Mira npx tsx examples/discord/bot.ts
// The bot needs the Message Content intent. React to its last reply with 🔄 to reroll it.
import { Client, Events, GatewayIntentBits, Partials } from "discord.js";
import { createHandlers } from "./handlers.js";

const { DISCORD_TOKEN, DISCORD_CHANNELS, LORELOG_CARD, LORELOG_PRESET, LORELOG_TOKEN, LORELOG_URL } = process.env;
if (!DISCORD_TOKEN || !DISCORD_CHANNELS || !LORELOG_CARD) {
  console.error("Set DISCORD_TOKEN, DISCORD_CHANNELS and LORELOG_CARD.");
  process.exit(1);
}

const channels = new Set(DISCORD_CHANNELS.split(",").map((id) => id.trim()));
const on = createHandlers({
  url: LORELOG_URL ?? "http://127.0.0.1:8787",
  token: LORELOG_TOKEN,
  card: LORELOG_CARD,
  preset: LORELOG_PRESET,
});

function handle({ channelId }: { channelId: string }, work: () => Promise<void>): void {
  if (channels.has(channelId)) work().catch(console.error);
}

const { Guilds, GuildMessages, GuildMessageReactions, MessageContent } = GatewayIntentBits;
await new Client({
  intents: [Guilds, GuildMessages, GuildMessageReactions, MessageContent],
  // Without these, Discord says nothing of messages from before the bot started.
  partials: [Partials.Message, Partials.Reaction, Partials.User],
})
  .on(Events.MessageCreate, (message) => handle(message, () => on.created(message)))
  .on(Events.MessageUpdate, (_, message) => handle(message, () => on.edited(message)))
  .on(Events.MessageDelete, (message) => handle(message, () => on.deleted(message)))
  .on(Events.MessageBulkDelete, (messages) => {
    for (const message of messages.values()) handle(message, () => on.deleted(message));
  })
  .on(Events.MessageReactionAdd, ({ emoji, message }) => {
    if (emoji.name === "🔄") handle(message, async () => on.rerolled(await message.fetch()));
  })
  .login(DISCORD_TOKEN);
