# isolated-vm has prebuilt binaries for Node 24; the full image has a compiler for where it has none.
FROM node:24-bookworm AS build
WORKDIR /app
COPY . .
# The lockfile names the isolated-vm of Node 20. "npm ci" builds the package too.
RUN npm update isolated-vm --package-lock-only --ignore-scripts && npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN install --directory --owner=node --mode=700 /data
USER node
ENV NODE_ENV=production LORELOG_DATA_DIR=/data LORELOG_HOST=0.0.0.0 LORELOG_PORT=8787
VOLUME /data
EXPOSE 8787
HEALTHCHECK CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.LORELOG_PORT}/readyz`).then((answer) => process.exit(answer.ok ? 0 : 1))"]
ENTRYPOINT ["node", "/app/dist/bin/lorelog.js"]
CMD ["serve"]
