# frozen_string_literal: true

module TensorStreamRs
  # Every change that this gem makes to TensorStream's classes. The modules are in the folders beside this file, each
  # under a comment that says what it corrects. Loading them changes nothing; this list does.
  #
  # Two classes are added as well: `Evaluator::RustEvaluator` and `Train::AdamWOptimizer`.
  # @api private
  module Patches
    # graph/: the state that graphs and nodes gain, and their types and static shapes.

    TensorStream::Graph.prepend(GraphState, GraphNames, GraphScopes, NewOperations, ScopeLookups, NoBacktraces)
    TensorStream::Tensor.prepend(Breakpoints, NoBacktraces, ShapeAccessors, SourceLines)
    TensorStream::Operation.prepend(OperationBuilding, OperationChanges, EagerValues)
    TensorStream::Variable.prepend(InitialValues, VariableAssignments)
    TensorStream::VariableScope.prepend(ScopeState)
    TensorStream::Constant.prepend(ConstantValues)
    TensorStream::DynamicStitch.prepend(StitchTypes)
    TensorStream::Initializer.include(InitializerCalls)
    TensorStream::Debugging.prepend(NumericChecks)
    TensorStream.const_set(:AUTO_REUSE, Naming::AUTO_REUSE)
    GraphScopes::STANDARD_COLLECTIONS.each { |key| TensorStream::GraphKeys.const_set(key.upcase, key) }

    TensorStream::TensorShape.prepend(ShapeReading)
    TensorStream::TensorShape.singleton_class.prepend(Broadcasts)
    TensorStream::InferShape.singleton_class.prepend(StaticShapes)
    TensorStream::OpHelper.prepend(FullShapes, ShapeChecks)

    TensorStream::Types.extend(TypeNames)
    TensorStream::Tensor.singleton_class.prepend(LiteralCasts)
    TensorStream::Utils.prepend(TypeChecks)
    # Its lists of types lack int8.
    %i[INTEGER_TYPES NUMERIC_TYPES].each do |list|
      types = TensorStream::Ops.send(:remove_const, list)
      TensorStream::Ops.const_set(list, [*types, :int8].freeze)
    end

    # ops/: the functions that TensorStream lacks.

    TensorStream.extend(
      Ops::Algebra, Ops::Assignments, Ops::Clipping, Ops::Control, Ops::Einsum, Ops::Elementwise, Ops::Grids,
      Ops::Indexing, Ops::Initializers, Ops::Loops, Ops::Reductions, Ops::Sampling, Ops::Segments, Ops::Sorting,
      Ops::Sources
    )
    TensorStream::NN.extend(
      Ops::Activations, Ops::Attention, Ops::Convolutions, Ops::Losses, Ops::Normalization, Ops::Pooling
    )
    TensorStream::Images.extend(Ops::Cropping, Ops::Pixels, Ops::Resizing)
    TensorStream::Trainer.extend(Ops::Schedules)

    # functions/: corrections to its own functions and operators.

    TensorStream.extend(Names, LayersName)
    TensorStream::OpHelper.prepend(KeywordOptions)
    TensorStream::Utils.prepend(CoercedOperands, Conversions, Groups, ScopedTrainables, VariableDeclarations)
    TensorStream::Ops.prepend(
      ArithmeticOperands, BatchedEye, BatchedGather, Cases, Casts, ClipByNorm, GradientsFunction, HostInitializers,
      Padding, RangeArguments, ScalarReductions, ShapeFolding, SliceMasks, Splitting, UncoercedOperands, Unstacking
    )
    TensorStream::NN.singleton_class.prepend(BiasAdd, Conv2d, CrossEntropies, Dropout, Relu)
    TensorStream::EmbeddingLookup.prepend(PartitionedLookup)
    TensorStream::Maths::MathFunctions.prepend(L2Normalize)
    TensorStream::VariableScope.prepend(ScopedVariables)
    TensorStream::MathGradients.singleton_class.prepend(Derivative)
    TensorStream::OpMaker.singleton_class.prepend(UserGradients)

    TensorStream::TensorMixins.prepend(Operators, RangeIndex)
    TensorStream::Tensor.include(LogicOperators)
    TensorStream::Tensor.prepend(ReflectedOperators)
    Array.remove_method(:/)
    Array.include(ReflectedOperators::Arrays)
    # `op_patch` is optional. If it is loaded later, it reopens this module.
    TensorStream.const_set(:OpPatch, Module.new) unless TensorStream.const_defined?(:OpPatch, false)
    TensorStream::OpPatch.prepend(ReflectedOperators::OpPatch)
    TensorStream::OpPatch.prepend(PinnedErrors::FloatDivision) if ENV["TENSOR_STREAM_PINNED_ERRORS"] == "1"

    TensorStream::Tensor.prepend(Formulas)
    # The subclasses' own versions would hide the patch.
    [TensorStream::Operation, TensorStream::Variable].each { |owner| owner.remove_method(:to_math) }
    [
      TensorStream::Graph, TensorStream::Initializer, TensorStream::Session, TensorStream::Train::Optimizer,
      TensorStream::Train::Saver, TensorStream::VariableScope
    ].each { |owner| owner.prepend(Inspection) }

    # session/: running, the choice of evaluators, and variables' values.

    TensorStream::Session.prepend(Running)
    TensorStream::Utils.prepend(SessionOpening)
    TensorStream::Tensor.prepend(TensorEvaluation)
    # An op's `run` becomes another name for the patched `eval`.
    [TensorStream::Operation, TensorStream::ControlFlow, TensorStream::DynamicStitch].each do |owner|
      owner.remove_method(:run)
    end
    TensorStream::Operation.define_method(:run, TensorEvaluation.instance_method(:eval))

    TensorStream::EvaluatorUtils.singleton_class.prepend(EvaluatorChoice)
    TensorStream::Evaluator.singleton_class.prepend(EvaluatorPriorities)
    # A default session from before this gem was loaded would stay on the Ruby evaluator.
    TensorStream::Session.instance_variable_set(:@session, nil)

    TensorStream::RubyStorageManager.prepend(VariableStorage)
    TensorStream::Variable.include(VariableValues, VariableSharing)
    TensorStream::Variable.extend(VariableSharing::Storages)

    ruby_evaluator = TensorStream::Evaluator::RubyEvaluator
    ruby_evaluator.prepend(ShapeAssertion)
    ruby_evaluator.register_op(:const) { |_, node, _values| RubyEvaluatorOps.const(node) }
    ruby_evaluator.register_op(:gather_grad) do |_, node, (grad, indices, shape)|
      RubyEvaluatorOps.gather_grad(node, grad, indices, shape)
    end

    # training/: optimizers, learning rates and the global step.

    TensorStream::Train::Optimizer.prepend(OptimizerSteps, OptimizerSlots)
    TensorStream::Train::MomentumOptimizer.attr_accessor(:learning_rate)
    %i[Adadelta Adagrad GradientDescent Momentum RMSProp].each do |kind|
      TensorStream::Train.const_get(:"#{kind}Optimizer").prepend(LearningRates, HalfSettings)
    end
    TensorStream::Train::AdamOptimizer.prepend(LearningRates, LazyAdam)
    TensorStream::Train::LearningRateDecay.prepend(HalfDecay)
    TensorStream::Train::Utils.prepend(GlobalStep)

    # files/: checkpoints and graph files.

    TensorStream::Train::Saver.prepend(Saver)
    TensorStream::Trainer.extend(LatestCheckpoint)
    ruby_evaluator.register_op(:save_ts) { |_, node, (path)| Checkpoint.run_save(node, path) }
    ruby_evaluator.register_op(:restore_ts) { |_, node, values| Checkpoint.run_restore(node, values) }

    TensorStream::YamlLoader.prepend(YamlReading)
    TensorStream::Operation.prepend(YamlWriting)
    TensorStream::Freezer.prepend(Freezer)
    TensorStream::Pbtext.prepend(PbtxtWriting)
    TensorStream::GraphBuilder.prepend(PbtxtImport)
    TensorStream::Protobuf.prepend(PbtxtEval)
    TensorStream::Packer.singleton_class.prepend(Packer)

    # Last, so that a function's arguments are bound before any patch sees them.
    Bindings.install(Signatures.entries)
  end
end
