# frozen_string_literal: true

module TensorStreamRs
  autoload :Exchange, "#{__dir__}/exchange/all"
  autoload :Generation, "#{__dir__}/generation/decoder"

  # A trained model from a file, ready to answer. It owns its graph, always has TensorFlow's numerics, and may be shared
  # by threads and forked workers.
  class Model
    # @return [Array<Hash>] the `name`, `type` and `shape` of each. A length is an Integer, a name, or nil for any.
    attr_reader :inputs

    # @return [Array<Hash>] as {#inputs}
    attr_reader :outputs

    # @return [Hash{String => String}] what the file's maker added
    attr_reader :metadata

    # @param source [String, Pathname, IO] an ONNX model, or a frozen graph of TensorFlow's in binary or text
    # @return [Model]
    # @raise [FormatError] if the file is damaged, or needs ops, attributes or types that we lack, all of which it names
    def self.load(source)
      Exchange::Source.open(source) { |definition| new(definition) }
    end

    # A model that {Layers::Imported} can build again and again.
    # @api private
    def self.blueprint(source, outputs:, trainable:)
      Exchange::Source.open(source) { |definition| Exchange::Blueprint.new(definition, outputs:, trainable:) }
    end

    private_class_method :new

    # @api private
    def initialize(definition)
      @variants = Exchange::Variants.new(definition)
      @results = @variants.general.results

      body = definition.body
      @ports = body.inputs.to_h { |port| [port.name, port] }
      @inputs = describe(body.required_inputs)
      @outputs = describe(body.outputs)
      @output_names = body.outputs.map(&:name).freeze
      @takes_columns = definition.classic? && body.inputs.none? { |port| port.shape&.first.is_a?(Integer) }
      @metadata = definition.metadata.freeze
      @decoder = nil
      @lock = Mutex.new
    end

    # @param feeds [Hash{String, Symbol => Tensor, Array, Numo::NArray, Object}] a value for each input. One that has a
    #   default is not among {#inputs}, but may be given too.
    # @param output_names [Array<String, Symbol>, nil] any of the outputs and inner values; by default, the outputs
    # @param as [Symbol, nil] `:tensor` or `:numo`, in place of nested Arrays
    # @return [Hash{String => Object}] A ZipMap's result is always an Array of Hashes.
    def predict(feeds, output_names: nil, as: nil)
      checked = checked_feeds(feeds)
      names = output_names ? Array(output_names).map(&:to_s) : @output_names
      begin
        @variants.run(names, checked, as:)
      rescue *Exchange::Variant::RUN_ERRORS => error
        Exchange::Inputs.check_rows(checked) if @takes_columns
        odd_cache = @results.caches.describe_odd_shape(checked)
        raise unless odd_cache

        raise error.exception("#{error.message}\nThe caches differ: #{odd_cache}"), cause: nil
      end
    end

    # Continues a prompt, if the model is a decoder from Optimum or onnxruntime-genai.
    #
    # @param ids [Array<Integer>, Tensor] the prompt's tokens
    # @param max_tokens [Integer] the most to add
    # @param stop [Array<Integer>, Integer, nil] it ends after any of these, which is then its last
    # @param temperature [Numeric, nil] what the logits are divided by; with none or 0, it takes the likeliest token
    # @param top_k [Integer, nil] it draws only from so many of the likeliest
    # @param top_p [Numeric, nil] and only from the fewest of those that have this share of their probability
    # @param seed [Integer, nil] repeats the draws
    # @param inputs [Hash{String, Symbol => Object}] those that stay the same, such as an encoder's states
    # @yieldparam id [Integer] each new token, as soon as it is chosen
    # @return [Array<Integer>] the new tokens
    def generate(ids, max_tokens: 64, stop: nil, temperature: nil, top_k: nil, top_p: nil, seed: nil, inputs: {},
      &block)
      options = Generation::Options.new(max_tokens:, temperature:, top_k:, top_p:, seed:)
      general = @variants.general
      decoder.generate(general.session, ids, stop, general.feed_dict(checked_feeds(inputs)), options, &block)
    end

    # @return [String] its inputs and outputs
    def inspect
      "#<#{self.class} (#{summary(inputs)}) -> (#{summary(outputs)})>"
    end

    private

    def decoder
      unless @variants.general.complete?
        raise TensorStream::ValueError, "generate cannot run a model whose ranks depend on its inputs; use predict"
      end

      @decoder || @lock.synchronize { @decoder ||= Generation::Decoder.new(@results, outputs) }
    end

    # What the file does not declare is inferred.
    def describe(ports)
      descriptions = ports.map do |port|
        next {name: port.name, type: port.container, shape: nil}.freeze if port.container

        node = @results[port.name] if !(port.shape && port.type) && @results.key?(port.name)
        shape = port.shape || node&.shape&.shape
        {name: port.name, type: port.type || node&.data_type, shape: shape.dup.freeze}.freeze
      end
      descriptions.freeze
    end

    def summary(ports)
      ports.map { |port| "#{port[:name]}: #{port[:type]}#{port[:shape]}" }.join(", ")
    end

    def checked_feeds(feeds)
      unless feeds.is_a?(Hash)
        raise TensorStream::ValueError, "expected a Hash of inputs by name, not #{Errors.kind_of(feeds)}"
      end

      feeds.to_h do |name, value|
        port = input_port(name.to_s)
        value = @results.hash_input(port.name).rows(value) if port.container == :hash
        narrow_type = port.narrow_type
        Exchange::Inputs.check_range(name, value, narrow_type.range) if narrow_type
        is_past = @results.caches.growing.key?(port.name)
        [port.name, is_past ? Exchange::Inputs.past(port, value) : Exchange::Inputs.feed(name, value, port.type)]
      end
    end

    # The name may end in TensorFlow's ":0".
    def input_port(name)
      found = @ports[name] || @ports[name.delete_suffix(":0")]
      return found if found

      required = @results.inputs.keys.join(", ")
      raise TensorStream::ValueError, "the model has no input named #{name}; it takes #{required}"
    end
  end

  class << self
    # Builds a model in the default graph, as ordinary nodes.
    #
    # @param source [String, Pathname, IO] as for {Model.load}
    # @param inputs [Hash{String, Symbol => TensorStream::Tensor}] any input that is not given gets a placeholder
    # @param trainable [Boolean, Array<String>] whether the weights become variables, which then need initializing; or
    #   the names of the initializers that do. Statistics, masks and settings do not count as weights.
    # @return [Hash{String => TensorStream::Tensor}] the outputs. Indexing it also finds the inputs and any inner value.
    # @raise [FormatError] as {Model.load} does
    def import_onnx(source, inputs: {}, trainable: false)
      Exchange::Source.open(source) do |definition|
        if trainable
          Exchange::Blueprint.new(definition, trainable:).build_with_new_variables(inputs)
        else
          given = Exchange::Inputs.check(definition.body, inputs)
          Exchange::Import.new(definition).build(given).to_h
        end
      end
    end

    # Writes what `outputs` need as an ONNX model, atomically, with the variables' present values as its weights.
    #
    # @param path [String, Pathname]
    # @param inputs [Hash{String, Symbol => TensorStream::Tensor}] placeholders, or any tensors at which to cut the
    #   graph
    # @param outputs [Hash{String, Symbol => TensorStream::Tensor}]
    # @param metadata [Hash{String, Symbol => String}]
    # @return [void]
    # @raise [TensorStream::ValueError] for a node that cannot be exported, naming it and the line that built it
    def export_onnx(path, inputs:, outputs:, metadata: {})
      Exchange::Export.new(inputs, outputs).write(path, NamedTensors.metadata(metadata:))
      nil
    end
  end
end
