# frozen_string_literal: true

module TensorStreamRs
  # A constant whose op holds a {Tensor}. It builds nested Arrays only for those who ask for them.
  # @api private
  class NativeConstant < TensorStream::Constant
    # Whether `value` is a Tensor or a Numo array, or nested Arrays of them.
    def self.source?(value)
      items = [value]
      32.times { items.first.is_a?(Array) ? items = items.first : break }
      return false unless items.first.is_a?(Tensor) || NumoArrays.array?(items.first)

      items.none?(TensorStream::Tensor)
    end

    # Stacked tensors keep the type of the first.
    def self.tensor_from(source)
      return source if source.is_a?(Tensor) && source.frozen?
      return Tensor.new(source) unless source.is_a?(Array)

      rows = source.map { |row| tensor_from(row) }
      Tensor.new(rows, dtype: (rows.first.dtype if rows.map(&:dtype).uniq.one?))
    end

    # A copy of a node, with nested Arrays in place of the Tensor that it holds; nil if it holds none.
    def self.spelled_out(node)
      value = node.options[:value]
      node.dup.tap { |copy| copy.instance_variable_set(:@options, node.options.merge(value: value.to_a)) } if value.is_a?(Tensor)
    end

    # TensorStream's own constructor walks the value, so this one does not call it.
    # @param fill [Boolean] whether the last element fills what is left of `shape`; a single element always does
    def initialize(source, dtype: nil, shape: nil, name: nil, internal: false, fill: false)
      tensor = NativeConstant.tensor_from(source)
      @data_type = dtype || tensor.dtype
      tensor = shaped(typed(tensor), shape, fill).freeze
      setup_initial_state({})
      @options = {}
      @is_const = true
      @internal = internal
      @rank = tensor.rank
      @shape = TensorStream::TensorShape.new(tensor.shape)
      @given_name = [@graph.get_name_scope, name || build_name].compact.reject(&:empty?).join("/")
      @op = @graph.add_op!(:const, value: tensor, data_type: @data_type, internal_name: @given_name, shape: @shape)
      @name = @op.name
    end

    def value = @op.options[:value].to_a
    alias_method :to_a, :value
    alias_method :to_i, :value
    alias_method :to_f, :value

    def collect(&) = value.collect(&)

    def inspect = "Constant(#{@op.options[:value]}, name: #{@name}, shape: #{@shape}, data_type: #{@data_type})"

    private

    # Floats keep their precision, as in an Array: the numerics of each run decide how they are rounded.
    def typed(tensor)
      return tensor if tensor.dtype == @data_type
      return whole(tensor) if Inference::Types.integer?(@data_type)
      return tensor.cast(@data_type) unless Inference::Types.float?(@data_type)
      return tensor if Inference::Types.float?(tensor.dtype)

      tensor.cast(%i[boolean int8 uint8 int16 uint16].include?(tensor.dtype) ? :float32 : :float64)
    end

    # So do integers that the type cannot hold: the numerics decide whether they wrap.
    def whole(tensor)
      holder = [@data_type, :int64, :uint64].find { |type| tensor.fits?(type) }
      raise TensorStream::ValueError, "a constant of #{@data_type} has NaN, infinity or a value beyond 64 bits" unless holder

      tensor.cast(holder)
    end

    def shaped(tensor, shape, fill)
      return tensor unless shape

      (fill || tensor.size == 1) ? Repeats.tensor(tensor, shape) : tensor.reshape(shape)
    end
  end
end
