# frozen_string_literal: true

module TensorStreamRs
  # A constant whose op holds a {Tensor}, where TensorStream's holds nested Arrays. It builds those only when asked.
  # @api private
  class NativeConstant < TensorStream::Constant
    # Ends the search in an Array that contains itself.
    MAX_NESTING = 32
    # float32 holds every value of these types.
    EXACT_IN_FLOAT32 = %i[boolean int8 uint8 int16 uint16].freeze

    # Whether `value` can make one: a Tensor or a Numo array, or nested Arrays of them.
    def self.source?(value)
      innermost = [value]
      MAX_NESTING.times do
        break unless innermost.first.is_a?(Array)

        innermost = innermost.first
      end
      return false unless innermost.first.is_a?(Tensor) || NumoArrays.array?(innermost.first)

      innermost.none?(TensorStream::Tensor)
    end

    # A Tensor that later changes to `source` do not affect. An Array is stacked, and keeps its rows' type if they
    # agree.
    def self.tensor_from(source)
      return source if source.is_a?(Tensor) && source.frozen?
      return Tensor.new(source) unless source.is_a?(Array)

      rows = source.map { |row| tensor_from(row) }
      types = rows.map(&:dtype).uniq
      common_type = types.first if types.one?
      Tensor.new(rows, dtype: common_type)
    end

    # The node as YAML must see it: itself, or if it holds a Tensor, a copy that holds nested Arrays.
    def self.with_nested_arrays(node)
      value = node.options[:value]
      return node unless value.is_a?(Tensor)

      copy = node.dup
      copy.instance_variable_set(:@options, node.options.merge(value: value.to_a))
      copy
    end

    # Sets what TensorStream's constructor sets. It does not call that, which would walk every element.
    # @param fill [Boolean] whether the last element fills what is left of `shape`; a single element always does
    def initialize(source, dtype: nil, shape: nil, name: nil, internal: false, fill: false)
      tensor = NativeConstant.tensor_from(source)
      @data_type = dtype || tensor.dtype
      tensor = convert_elements(tensor)
      tensor = fit_shape(tensor, shape, fill) if shape
      tensor.freeze

      setup_initial_state({__graph: TensorStream::Graph.get_default_graph})
      @options = {}
      @is_const = true
      @internal = internal
      @shape = TensorStream::TensorShape.new(tensor.shape)
      @rank = @shape.rank
      @given_name = Naming.in_scope(@graph.get_name_scope, (name || build_name).to_s).freeze
      @op = @graph.add_op!(:const, value: tensor, data_type: @data_type, internal_name: @given_name, shape: @shape)
      @name = @op.name
    end

    def value = @op.options[:value].to_a
    alias_method :to_a, :value
    alias_method :to_i, :value
    alias_method :to_f, :value

    def collect(&) = value.collect(&)

    def inspect
      "Constant(#{@op.options[:value]}, name: #{@name}, shape: #{@shape}, data_type: #{@data_type})"
    end

    private

    # Gives the elements the declared kind (float, integer or other), but not always the declared width. Whether they
    # are rounded or wrapped to that depends on the numerics of each run.
    def convert_elements(tensor)
      return tensor if tensor.dtype == @data_type
      return to_integers(tensor) if Inference::Types.integer?(@data_type)
      return to_floats(tensor) if Inference::Types.float?(@data_type)

      tensor.cast(@data_type)
    end

    def to_floats(tensor)
      return tensor if Inference::Types.float?(tensor.dtype)

      tensor.cast(EXACT_IN_FLOAT32.include?(tensor.dtype) ? :float32 : :float64)
    end

    def to_integers(tensor)
      storage_type = [@data_type, :int64, :uint64].find { |type| tensor.fits?(type) }
      return tensor.cast(storage_type) if storage_type

      raise TensorStream::ValueError, "a constant of #{@data_type} has NaN, infinity or a value beyond 64 bits"
    end

    def fit_shape(tensor, shape, fill)
      return Repeats.tensor(tensor, shape) if fill || tensor.size == 1

      tensor.reshape(shape)
    end
  end
end
