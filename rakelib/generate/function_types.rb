# frozen_string_literal: true

require "tensor_stream_rs"

# The RBS of the functions in lib/tensor_stream_rs/ops, from their declarations. Each function has two types: the one
# that callers see, with optional arguments, and that of its `def`, which is given every argument.
module FunctionTypes
  OPERAND = "TensorStreamRs::Ops::operand"
  TENSOR = "TensorStream::Tensor"

  # An argument's type follows from its name, or from "function.name". Any other argument is an operand: a tensor, a
  # number or an Array.
  ARGUMENTS = {
    "String" => %w[name scope equation],
    "String | Symbol" => %w[add_to_collection.name data_format direction distribution indexing kind mode],
    "Symbol" => %w[dtype out_idx output_dtype],
    "Integer" => %w[batch_dims channels num_sampled num_true range_max seed],
    "Numeric" => %w[central_fraction gain variance_scaling_initializer.scale],
    "Integer | Float" => %w[scaled_dot_product_attention.scale],
    "Integer | Float | #{TENSOR}" => %w[dropout],
    "String | Symbol | Numeric" => %w[ord],
    "String | Symbol | Integer" => %w[method],
    "bool" => %w[
      align_corners approximate back_prop causal cycle exclusive half_pixel_centers keepdims preserve_aspect_ratio
      remove_accidental_hits reverse saturate unique
    ],
    "TensorStream::Graph" => %w[graph],
    "TensorStream::Variable" => %w[ref],
    "Array[TensorStream::Variable]" => %w[var_list],
    "Array[#{OPERAND}]" => %w[boundaries piecewise_constant.values],
    "Array[#{TENSOR}?]" => %w[t_list],
    "TensorStreamRs::Ops::axes" => %w[axes axis],
    OPERAND => %w[argsort.axis sort.axis tensordot.axes],
    "Symbol | Array[untyped]" => %w[map_fn.dtype],
    "Integer | Array[Integer]" => %w[dilations ksize stride strides],
    "TensorStreamRs::Ops::Window::padding" => %w[padding],
    "top" => %w[add_to_collection.value],
    # Loops take any nesting of Arrays and Hashes, and procs whose parameters follow from that.
    "untyped" => %w[body cond elems fn initializer loop_vars]
  }.flat_map { |type, names| names.product([type]) }.to_h.freeze

  # Any other function gives one tensor.
  RESULTS = {
    "nil" => %i[add_to_collection],
    "untyped" => %i[map_fn scan],
    "Array[untyped]" => %i[while_loop],
    "Array[#{TENSOR}]" => %i[meshgrid moments],
    "[#{TENSOR}, #{TENSOR}]" => %i[unique],
    "[#{TENSOR}, #{TENSOR}, #{TENSOR}]" => %i[log_uniform_candidate_sampler],
    "[Array[#{TENSOR}?], #{TENSOR}]" => %i[clip_by_global_norm],
    "TensorStream::Variable" => %i[get_or_create_global_step],
    "Array[TensorStream::Variable]" => %i[global_variables],
    "TensorStream::Initializer" => %i[
      glorot_normal_initializer orthogonal_initializer random_normal_initializer truncated_normal_initializer
      variance_scaling_initializer
    ]
  }.flat_map { |type, names| names.product([type]) }.to_h.freeze

  # One declared function.
  class Function
    attr_reader :name

    def initialize(signature)
      @signature = signature
      @owner, @name = TensorStreamRs::Signatures.locate(signature.label)
    end

    # @return [Module, nil] the module under Ops that defines it
    def family
      @owner.ancestors.find do |ancestor|
        ancestor.name&.start_with?("TensorStreamRs::Ops::") && ancestor.method_defined?(name, false)
      end
    end

    def receiver = TensorStreamRs::Signatures.receiver(@signature.label.rpartition(".").first)

    def definition_type
      passed = parameters.reject { |parameter| %w[~ !].include?(parameter.mark) }
      list = passed.map do |parameter|
        next rest(parameter) if parameter.mark == "*"

        type = type_of(parameter, nilable: parameter.default_text == "nil")
        parameter.by_position ? "#{type} #{parameter.names.first}" : "#{parameter.names.first}: #{type}"
      end
      "def #{name}: (#{list.join(", ")}) -> #{result}"
    end

    # Any argument may come by position or by keyword, so there is an overload for each number of required keywords.
    def caller_type
      required_count = parameters.count(&:required?)
      overloads = required_count.downto(0).map { |count| "(#{caller_parameters(count).join(", ")}) -> #{result}" }
      "def self.#{name}: #{overloads.join("\n    | ")}"
    end

    private

    def parameters = @signature.parameters

    def result = RESULTS.fetch(name, TENSOR)

    # @param count [Integer] how many of the required arguments come by position
    def caller_parameters(count)
      required, optional = parameters.partition(&:required?)
      positional = required.first(count).map { |parameter| "#{type_of(parameter)} #{parameter.names.first}" }
      positional += optional_positionals(optional) if count == required.size
      keywords = (required.drop(count) + optional).flat_map { |parameter| keywords_for(parameter) }
      positional + keywords
    end

    def optional_positionals(optional)
      optional.reject(&:keyword_only).map do |parameter|
        next rest(parameter) if parameter.mark == "*"

        "?#{type_of(parameter, nilable: true)} #{parameter.names.first}"
      end
    end

    # Either of two names will do, so neither is required.
    def keywords_for(parameter)
      return [] if parameter.mark == "*"
      return ["#{parameter.names.first}: #{type_of(parameter)}"] if parameter.required? && parameter.names.one?

      parameter.names.map { |keyword| "?#{keyword}: #{type_of(parameter, nilable: true)}" }
    end

    def rest(parameter) = "*#{type_of(parameter)} #{parameter.names.first}"

    def type_of(parameter, nilable: false)
      argument = parameter.names.first.to_s
      type = ARGUMENTS["#{name}.#{argument}"] || ARGUMENTS.fetch(argument, OPERAND)
      return "top" if %w[~ !].include?(parameter.mark)
      return type if %w[top untyped].include?(type)

      type = "(#{type})" if type.include?(" | ")
      nilable ? "#{type}?" : type
    end
  end

  class << self
    def text
      signatures = TensorStreamRs::Signatures.entries.grep(TensorStreamRs::Signatures::Signature)
      functions = signatures.map { |signature| Function.new(signature) }.select(&:family)
      for_callers = functions.group_by(&:receiver).map { |receiver, own| block(receiver, own.map(&:caller_type)) }
      for_definitions = functions.group_by(&:family).map { |family, own| block(family, own.map(&:definition_type)) }
      header = "# `rake generate` writes this file from the declarations. See rakelib/generate/function_types.rb.\n"
      [header, *for_callers, *for_definitions].join("\n")
    end

    private

    def block(owner, types)
      lines = types.map { |type| "  #{type}\n" }
      "#{owner.is_a?(Class) ? "class" : "module"} #{owner}\n#{lines.join}end\n"
    end
  end
end
