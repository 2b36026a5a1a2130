#!/bin/sh
# A walk through the API. Start `lorelog serve`, then: sh examples/curl.sh [url]
# If the server needs a token, put it in LORELOG_TOKEN.
set -eu
url=${1:-http://127.0.0.1:8787}
chat=/chats/walk-$$

api() {
  method=$1 path=$2
  shift 2
  printf '\n# %s /v1%s\n' "$method" "$path"
  curl --silent --show-error --fail-with-body --no-buffer --request "$method" \
    --header "Authorization: Bearer ${LORELOG_TOKEN:-none}" "$url/v1$path" "$@"
  echo
}

# Import a character. A PNG card goes the same way: --data-binary @mira.png
api POST '/cards?id=walk-mira' --data-binary '{"name": "Mira", "description": "She keeps the lighthouse.", "first_mes": "Mind the stairs, {{user}}."}'

# Open a chat under an id of your own, and say something.
api POST /chats --data "{\"id\": \"walk-$$\", \"card\": \"walk-mira\", \"persona\": {\"name\": \"Tom\"}}"
api POST "$chat/messages" --data '{"id": "m-1", "text": "Is the lamp lit?"}'

# Stream the reply. Had the connection dropped, the same key would give the same reply, with no second model call.
api POST "$chat/generations" --header 'Idempotency-Key: turn-1' --header 'Accept: text/event-stream' --data '{"messageId": "m-2"}'
api POST "$chat/generations" --header 'Idempotency-Key: turn-1' --data '{"messageId": "m-2"}'

# Roll another swipe, then go back to the first.
api POST "$chat/generations" --data '{"type": "swipe"}'
api PATCH "$chat/messages/m-2" --data '{"swipeIndex": 0}'

# Edit a message, set a variable, and see the prompt that the next reply would get.
api PATCH "$chat/messages/m-1" --data '{"text": "Is the lamp still lit?"}'
api PUT "$chat/store/oil" --data '{"value": 3}'
api POST "$chat/preview"

# Read the chat as it is, and as it was before the edit.
api GET "$chat/messages?limit=10"
api GET "$chat/snapshot?version=3"

# Talk to the character as any OpenAI client would. Nothing of this is stored.
api POST /chat/completions --data '{"model": "walk-mira", "messages": [{"role": "user", "content": "Good evening."}]}'
