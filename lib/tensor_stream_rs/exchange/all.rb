# frozen_string_literal: true

module TensorStreamRs
  # Models in and out, through ONNX and TensorFlow's frozen graphs. It is loaded on first use.
  #
  # In: {Source} picks a reader, which gives a {Definition}. {Import} builds each of its nodes by an {Importer}'s rule.
  # Out: {Export} walks the graph, and writes each node by a {Writer}'s rule.
  # @api private
  module Exchange
    # Loads the files that match each pattern, in turn.
    def self.require_files(*patterns)
      patterns.each do |pattern|
        Dir.glob("#{pattern}.rb", base: __dir__).each { |file| require_relative file }
      end
    end

    # Has each file that matches load when the constant of its name is first used: `QLinear` for q_linear.rb.
    def self.autoload_files(namespace, *patterns)
      Dir.glob(patterns.map { |pattern| "#{pattern}.rb" }, base: __dir__).each do |file|
        name = File.basename(file, ".rb").split("_").map(&:capitalize).join
        namespace.autoload(name.to_sym, "#{__dir__}/#{file}")
      end
    end

    # Only what it takes to start reading a file.
    require_files "definition", "source", "onnx/{schema,narrow_type}"
    autoload_files Onnx, "onnx/{families,messages,packed_tensor,reader,tensors}"

    # Each direction and format is loaded when it is first used. {Source} loads the importer.
    autoload :Export, "#{__dir__}/exporting"
    autoload :TensorFlow, "#{__dir__}/frozen_graphs"
  end
end
