import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** Stands between a node and its database, to count round trips and to break the line. */
export interface Relay {
  url: string;
  /** Of prepared statements, by name. */
  trips: string[];
  /** The next append reaches the database, but its answer does not come back. */
  loseNextAnswer(then?: () => void): void;
  setAway(away: boolean): void;
  close(): Promise<void>;
}

export async function startRelay(databaseUrl: string): Promise<Relay> {
  const target = new URL(databaseUrl);
  const sockets = new Set<Socket>();
  const trips: string[] = [];
  let away = false;
  let onLoss: (() => void) | undefined;
  const server = createServer({ noDelay: true }, (node) => {
    if (away) return void node.destroy();
    const database = connect({ host: target.hostname, port: Number(target.port || 5432), noDelay: true });
    for (const socket of [node, database]) {
      sockets.add(socket);
      socket
        .on("error", () => {})
        .on("close", () => {
          sockets.delete(socket);
          node.destroy();
          database.destroy();
        });
    }
    let lose: (() => void) | undefined;
    node.on("data", (bytes) => {
      const [, name] = /lorelog (append|\w+)\w*\0/.exec(bytes.toString("latin1")) ?? [];
      if (name) trips.push(name);
      if (name === "append") [lose, onLoss] = [onLoss, undefined];
      database.write(bytes);
    });
    database.on("data", (bytes) => {
      if (!lose) node.write(bytes);
      // "Z" closes an answer, and is sent after the commit.
      else if (bytes.subarray(-6).toString("latin1") === "Z\0\0\0\x05I") {
        node.destroy();
        lose();
      }
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const setAway = (value: boolean) => {
    away = value;
    if (away) for (const socket of sockets) socket.destroy();
  };
  return {
    url: Object.assign(new URL(databaseUrl), { host: `127.0.0.1:${(server.address() as AddressInfo).port}` }).href,
    trips,
    loseNextAnswer: (then = () => {}) => {
      onLoss = then;
    },
    setAway,
    close: async () => {
      setAway(true);
      await once(server.close(), "close");
    },
  };
}
