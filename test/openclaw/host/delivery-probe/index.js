// A plugin that stands last in the host's delivery chain, and logs what a channel would get.
export default {
  id: "delivery-probe",
  register(api) {
    api.on("reply_payload_sending", ({ payload }) => void api.logger.info(`delivering: ${payload.text}`), {
      priority: -100,
    });
  },
};
