# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Einsum
      # Parses an einsum equation into the labels of each input's axes and of the result's, and checks it against the
      # inputs' static shapes.
      #
      # A label is a letter, or a negative Integer for an axis under `...`, counted from the right as broadcasting does.
      # For a tensor of rank 4, "...ij" gives `[-2, -1, "i", "j"]`.
      # @api private
      class Equation
        TERM = /\A[a-zA-Z]*(\.\.\.)?[a-zA-Z]*\z/

        attr_reader :inputs, :output

        def initialize(text, shapes, check)
          @check = check
          check.refuse("the equation must be a String, not #{text.inspect}") unless text.is_a?(String)

          left_side, arrow, output_term = text.delete(" ").partition("->")
          terms = left_side.empty? ? [""] : left_side.split(",", -1)
          check.refuse("cannot read the equation #{text.inspect}") unless [*terms, output_term].all?(TERM)
          check.refuse("#{text.inspect} takes #{terms.size} inputs, not #{shapes.size}") if terms.size != shapes.size

          @inputs = terms.zip(shapes).map { |term, dims| input_labels(term, dims) }
          @output = arrow.empty? ? implicit_output : explicit_output(output_term)
          check_lengths(shapes)
        end

        private

        def input_labels(term, dims)
          has_ellipsis = term.include?("...")
          @check.refuse("#{term} needs an input of known rank") if has_ellipsis && !dims

          letter_count = term.delete(".").size
          extra_axes = dims ? dims.size - letter_count : 0
          fits = has_ellipsis ? extra_axes >= 0 : extra_axes.zero?
          @check.refuse("#{term.inspect} does not fit shape #{dims}") unless fits

          labels_of(term, (-extra_axes..-1).to_a)
        end

        def labels_of(term, ellipsis_labels)
          before, ellipsis, after = term.partition("...")
          return before.chars if ellipsis.empty?

          [*before.chars, *ellipsis_labels, *after.chars]
        end

        # The labels of the axes that `...` stands for in any input.
        def broadcast_labels = inputs.flatten.grep(Integer).uniq.sort

        def implicit_output
          letter_counts = inputs.flatten.grep(String).tally
          single_letters = letter_counts.select { |_, count| count == 1 }.keys
          [*broadcast_labels, *single_letters.sort]
        end

        def explicit_output(term)
          labels = labels_of(term, broadcast_labels)
          unknown = labels - inputs.flatten
          @check.refuse("the result's #{unknown.first} is in no input") if unknown.any?
          @check.refuse("the result #{term} repeats a letter") if labels.uniq.size < labels.size
          @check.refuse("the result needs ... as its inputs have it") if (broadcast_labels - labels).any?
          labels
        end

        # All the axes with one label must have one length, but an axis under `...` may broadcast from 1.
        def check_lengths(shapes)
          first_lengths = {}
          inputs.zip(shapes) do |labels, dims|
            labels.zip(dims || []) do |label, length|
              next if length.nil? || (length == 1 && label.is_a?(Integer))

              first_lengths[label] ||= length
              next if first_lengths[label] == length

              axis = label.is_a?(String) ? label : "an axis under ..."
              @check.refuse("#{axis} has the lengths #{first_lengths[label]} and #{length}")
            end
          end
        end
      end
    end
  end
end
