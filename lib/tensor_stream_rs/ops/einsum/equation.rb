# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Einsum
      # The labels of each input's axes and of the result's. A label is a letter, or a negative Integer for an axis
      # under `...`, counted from the right as broadcasting does.
      # @api private
      class Equation
        TERM = /\A[a-zA-Z]*(\.\.\.)?[a-zA-Z]*\z/

        attr_reader :inputs, :output

        def initialize(text, shapes, check)
          @check = check
          check.refuse("the equation must be a String, not #{text.inspect}") unless text.is_a?(String)
          left, arrow, right = text.delete(" ").partition("->")
          terms = left.empty? ? [""] : left.split(",", -1)
          check.refuse("cannot read the equation #{text.inspect}") unless [*terms, right].all?(TERM)
          check.refuse("#{text.inspect} takes #{terms.size} inputs, not #{shapes.size}") unless terms.size == shapes.size
          @inputs = terms.zip(shapes).map { |term, dims| input_labels(term, dims) }
          @output = arrow.empty? ? implied_output : stated_output(right)
          check_lengths(shapes)
        end

        private

        def input_labels(term, dims)
          letters = term.delete(".").size
          spare = dims ? dims.size - letters : 0
          open = term.include?("...")
          @check.refuse("#{term} needs an input of known rank") if open && !dims
          @check.refuse("#{term.inspect} does not fit shape #{dims}") unless open ? spare >= 0 : spare.zero?
          expand(term, (-spare..-1).to_a)
        end

        def expand(term, unnamed)
          before, dots, after = term.partition("...")
          [before.chars, dots.empty? ? [] : unnamed, after.chars].flatten
        end

        def unnamed_axes = inputs.flatten.grep(Integer).uniq.sort

        def implied_output = [*unnamed_axes, *inputs.flatten.grep(String).tally.select { |_, count| count == 1 }.keys.sort]

        def stated_output(term)
          labels = expand(term, unnamed_axes)
          strangers = labels - inputs.flatten
          @check.refuse("the result's #{strangers.first} is in no input") if strangers.any?
          @check.refuse("the result #{term} repeats a letter") if labels.uniq.size < labels.size
          @check.refuse("the result needs ... as its inputs have it") if (unnamed_axes - labels).any?
          labels
        end

        def check_lengths(shapes)
          lengths = {}
          inputs.zip(shapes) do |labels, dims|
            labels.zip(dims || []) do |label, length|
              next if length.nil? || (length == 1 && label.is_a?(Integer)) || (lengths[label] ||= length) == length

              @check.refuse("#{label.is_a?(String) ? label : "an axis under ..."} has the lengths #{lengths[label]} and #{length}")
            end
          end
        end
      end
    end
  end
end
