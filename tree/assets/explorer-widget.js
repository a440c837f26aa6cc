
// Appended to explorer.js to make an anywidget module.
export default {
  render({ model, el }) {
    drawExplorer(el, model.get("page"), (draws) => {
      model.set("draws", draws);
      model.save_changes();
    });
  },
};
