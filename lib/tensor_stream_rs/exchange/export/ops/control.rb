# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Branches and loops. Each subgraph is a {Block}, and has a writer of its own for the same node.
      class Control < Writer
        define :case do |predicates|
          default, *branches = node.inputs.drop(1)
          raise Unsupported, "it has no default" unless default

          flags = onnx("Reshape", cast(predicates, :boolean), [-1])
          first_true(flags, branches.map(&:op), default.op, 0)
        end

        define :while_loop do
          sections = Ops::Loops::Sections.new(node)
          raise Unsupported, "it is the gradient of a loop" if sections.forward

          initial = terms_of(sections.initial).map { |state| widened(state) }
          sequences = terms_of(sections.sequences)
          limits = iteration_limits(sections, sequences)

          body = block.subgraph
          inputs = body_inputs(initial)
          results = Control.new(body, node).iteration(sections, inputs, sequences)

          trip_count = limits.reduce { |a, b| onnx("Min", a, b) }
          first_condition = condition(sections, initial) || true
          outputs = onnx_outputs("Loop", trip_count, first_condition, *initial,
            body: body.to_message(inputs, results, node), types: results.drop(1).map(&:dtype))
          stacks = outputs.drop(initial.size).zip(sections.stacked).map do |stack, item|
            with_item_shape(stack, item, sections)
          end
          outputs.take(initial.size) + stacks
        end

        protected

        # Nested Ifs that give the first of `branches`, from `position` on, whose flag is true.
        def first_true(flags, branches, default, position)
          return branch_result(default) if position == branches.size

          then_branch = branch { |writer| writer.branch_result(branches.fetch(position)) }
          else_branch = branch { |writer| writer.first_true(flags, branches, default, position + 1) }
          onnx("If", onnx("Gather", flags, position), then_branch:, else_branch:, type: wide_type(declared_type))
        end

        def branch_result(root)
          cast(block.emit([root]).fetch(0), wide_type(declared_type))
        end

        # Writes a loop's body. ONNX tests the condition after the body, for the next iteration.
        # @return [Array<Term>] that condition, the next state, and the values to stack
        def iteration(sections, inputs, sequences)
          counter = inputs.fetch(0)
          still_running = inputs.fetch(1)
          state = inputs.drop(2)
          rows = sections.rows.each_with_index.map do |row, position|
            gather(sequences.fetch(position), counter, 0).with_dims(row.shape.shape)
          end
          inside = block.with_bound(sections.variables + sections.rows, state + rows)
          results = inside.emit(sections.results + sections.stacked)

          next_state = state.zip(results).map { |variable, result| cast(result, variable.dtype) }
          [condition(sections, next_state) || still_running, *next_state, *results.drop(state.size)]
        end

        # A stack of no iterations.
        def empty_stack(dtype, item, sections)
          blank(dtype, [0, item_shape(item, sections)])
        end

        private

        # After no iterations a runtime knows only those lengths of a stacked item that ONNX can infer.
        def with_item_shape(stack, item, sections)
          return stack if always_iterates?(sections) || !item_shape_at_hand?(item, sections)

          then_branch = branch { |writer| writer.empty_stack(stack.dtype, item, sections) }
          is_empty = predicate("Equal", length_of(stack, 0), 0)
          onnx("If", is_empty, then_branch:, else_branch: branch { stack }, type: stack.dtype)
        end

        def always_iterates?(sections)
          sections.exhaustive? && sections.sequences.any? { |sequence| sequence.shape.shape&.first&.positive? }
        end

        def item_shape_at_hand?(item, sections)
          return true if item.shape.shape&.all? || state_position(item, sections)

          TrialIteration.new(block, node, item).possible?
        end

        def item_shape(item, sections)
          dims = item.shape.shape
          return term(dims) if dims&.all?

          initial = terms_of(sections.initial).map { |state| widened(state) }
          position = state_position(item, sections)
          position ? shape_of(initial.fetch(position)) : TrialIteration.new(block, node, item).item_shape(initial)
        end

        # Which loop variable takes `item` as its next value, if any. It is taken to keep its shape.
        def state_position(item, sections)
          sections.results.index { |result| result.equal?(item) }
        end

        def terms_of(nodes)
          nodes.map { |input| block.find(input) }
        end

        # The message of a subgraph whose one result the block writes.
        def branch
          inner = block.subgraph
          result = yield Control.new(inner, node)
          inner.to_message([], [result], node)
        end

        # `maximum_iterations` and the sequences' length, where the loop has them.
        def iteration_limits(sections, sequences)
          limits = terms_of(sections.limit).map { |limit| cast(limit, :int64) }
          limits + sequences.first(1).map { |sequence| length_of(sequence, 0) }
        end

        # ONNX gives a body its counter and its condition, and then the state.
        def body_inputs(initial)
          state = initial.map { |start| body_input(start.dtype, nil) }
          [body_input(:int64, []), body_input(:boolean, []), *state]
        end

        def body_input(dtype, dims)
          Term.new(dtype, dims) { export.names.claim("#{node.name}/input") }
        end

        # @return [Term, nil] the loop's condition for `state`; nil if its sequences alone end it
        def condition(sections, state)
          flag = block.with_bound(sections.variables, state).emit(sections.control).first
          flag && onnx("Reshape", cast(flag, :boolean), []).with_dims([])
        end
      end
    end
  end
end
