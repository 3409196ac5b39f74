# frozen_string_literal: true

require_relative "../harness/workload"

module Bench
  # A binary classifier of 30 features, as an application calls it: nested Arrays in, and labels and Hashes out.
  # The steps cycle through 10,000 rows, so that a single row does not find its paths in the cache.
  class Trees < Workload
    {forest: "random forest of 100 trees", lightgbm: "LightGBM model of 500 trees"}.each do |model, title|
      row "#{model}_row", "#{title}, one row", sizes: {rows: 1}, target: 1.0, model: model
      row "#{model}_batch", "#{title}, 10,000 rows", sizes: {rows: 10_000}, target: 0.5, model: model
    end

    def inputs
      path = exported_path
      {"model" => Tensor.new(path.bytes, dtype: :uint8), "rows" => Tensor.load(path.sub(/onnx\z/, "npy"))}
    end

    def build(_session, inputs)
      model = TensorStreamRs::Model.load(inputs.fetch("model").to_binary)
      batches = inputs.fetch("rows").to_a.each_slice(sizes[:rows]).to_a
      lambda do |step|
        _labels, chances = model.predict({X: batches[step % batches.size]}).values
        chances.last(100).map { |by_label| by_label.fetch(1) }
      end
    end

    private

    # Exported once, by the first interpreter of the peers.
    def exported_path
      path = File.expand_path("../../tmp/onnx/#{options[:model]}.onnx", __dir__)
      python = ENV.fetch("BENCH_PYTHON", "python3").split(File::PATH_SEPARATOR).first
      script = File.expand_path("../harness/export_trees.py", __dir__)
      return path if File.exist?(path) || system(python, script, path, out: :err)

      raise Error, "#{python} could not export the model; it needs scikit-learn, skl2onnx, lightgbm and onnxmltools."
    end
  end
end
