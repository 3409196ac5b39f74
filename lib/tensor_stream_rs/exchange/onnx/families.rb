# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Which class in ops/ has the rule for each op, so that a model loads only the families that it uses.
      module Families
        OPS = {
          Activations: %w[
            Celu Dropout Elu GeGLU Gelu HardSigmoid HardSwish Hardmax LeakyRelu LogSoftmax Mish PRelu Relu Selu Shrink
            Sigmoid Softmax Softplus Softsign SwiGLU Swish Tanh ThresholdedRelu
          ],
          Arithmetic: %w[
            Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast
            CastLike Ceil Clip Cos Cosh Div Equal Erf Exp Expm1 Floor Greater GreaterOrEqual Identity IsInf IsNaN Less
            LessOrEqual Log Log1p Max Mean Min Mod Mul Neg Not Or Pow Reciprocal Round Sign Sin Sinh Sqrt Sub Sum Tan
            Where Xor
          ],
          Attention: %w[Attention RotaryEmbedding com.microsoft.RotaryEmbedding],
          Blocks: %w[com.microsoft.GatherBlockQuantized com.microsoft.MatMulNBits],
          Control: %w[If Loop Scan],
          Convolutions: %w[Conv ConvInteger QLinearConv],
          Detection: %w[NonMaxSuppression RoiAlign],
          Encoders: %w[
            ai.onnx.ml.CastMap ai.onnx.ml.CategoryMapper ai.onnx.ml.DictVectorizer ai.onnx.ml.LabelEncoder
            ai.onnx.ml.OneHotEncoder ai.onnx.ml.ZipMap
          ],
          Grids: %w[AffineGrid GridSample],
          GroupQueryAttention: %w[com.microsoft.GroupQueryAttention],
          Indexing: %w[
            Compress Gather GatherElements GatherND NonZero ReverseSequence Scatter ScatterElements ScatterND
          ],
          LinearModels: %w[ai.onnx.ml.LinearClassifier ai.onnx.ml.LinearRegressor],
          Losses: %w[NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss],
          Microsoft: %w[
            com.microsoft.BiasGelu com.microsoft.EmbedLayerNormalization com.microsoft.FastGelu com.microsoft.Gelu
            com.microsoft.QEmbedLayerNormalization com.microsoft.QuickGelu com.microsoft.SkipLayerNormalization
            com.microsoft.SkipSimplifiedLayerNormalization
          ],
          MultiHeadAttention: %w[com.microsoft.Attention com.microsoft.MultiHeadAttention com.microsoft.QAttention],
          Normalization: %w[
            BatchNormalization GroupNormalization InstanceNormalization LRN LayerNormalization LpNormalization
            MeanVarianceNormalization RMSNormalization SimplifiedLayerNormalization
          ],
          Padding: %w[Pad],
          Pooling: %w[AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool MaxPool],
          Preprocessing: %w[
            ai.onnx.ml.ArrayFeatureExtractor ai.onnx.ml.Binarizer ai.onnx.ml.FeatureVectorizer ai.onnx.ml.Imputer
            ai.onnx.ml.Normalizer ai.onnx.ml.Scaler
          ],
          Products: %w[Einsum Gemm MatMul com.microsoft.FusedMatMul],
          QLinear: %w[
            QLinearMatMul com.microsoft.QGemm com.microsoft.QLinearAdd com.microsoft.QLinearAveragePool
            com.microsoft.QLinearConcat com.microsoft.QLinearGlobalAveragePool com.microsoft.QLinearLeakyRelu
            com.microsoft.QLinearMul com.microsoft.QLinearSigmoid com.microsoft.QLinearSoftmax
            com.microsoft.QLinearWhere
          ],
          Quantization: %w[
            DequantizeLinear DynamicQuantizeLinear MatMulInteger QuantizeLinear com.microsoft.DequantizeLinear
            com.microsoft.DynamicQuantizeMatMul com.microsoft.MatMulIntegerToFloat com.microsoft.QuantizeLinear
          ],
          Recurrent: %w[GRU LSTM RNN com.microsoft.DynamicQuantizeLSTM],
          Reductions: %w[
            ArgMax ArgMin CumProd CumSum ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
            ReduceProd ReduceSum ReduceSumSquare
          ],
          Resizing: %w[Resize Upsample],
          Sequences: %w[
            ConcatFromSequence SequenceAt SequenceConstruct SequenceEmpty SequenceInsert SequenceLength SplitToSequence
          ],
          Shapes: %w[
            Concat DepthToSpace Expand Flatten Reshape Shape Size Slice SpaceToDepth Split Squeeze Tile Transpose
            Unsqueeze
          ],
          SignalWeights: %w[BlackmanWindow HammingWindow HannWindow MelWeightMatrix],
          Signals: %w[DFT STFT],
          Sorting: %w[TopK Unique],
          Sources: %w[
            Bernoulli Constant ConstantOfShape EyeLike Multinomial OneHot RandomNormal RandomNormalLike RandomUniform
            RandomUniformLike Range Trilu
          ],
          SupportVectors: %w[ai.onnx.ml.SVMClassifier ai.onnx.ml.SVMRegressor com.microsoft.CDist],
          Text: %w[RegexFullMatch StringConcat StringNormalizer StringSplit TfIdfVectorizer com.microsoft.Tokenizer],
          TransposedConvolutions: %w[ConvTranspose],
          Trees: %w[ai.onnx.ml.TreeEnsemble ai.onnx.ml.TreeEnsembleClassifier ai.onnx.ml.TreeEnsembleRegressor]
        }.freeze

        BY_OP = OPS.flat_map { |family, ops| ops.product([family]) }.to_h.freeze

        # Loads the family of `op`, if it has one. If another thread is loading it, this waits.
        def self.load(op)
          family = BY_OP[op]
          Onnx.const_get(family, false) if family
        end
      end
    end
  end
end
