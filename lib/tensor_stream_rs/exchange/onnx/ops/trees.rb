# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Ensembles of decision trees. The engine checks and packs them once, while the model loads.
      class Trees < Importer
        include Shared::Lookups
        include Shared::Scores

        # In the order of TreeEnsemble's codes.
        AGGREGATES = {"AVERAGE" => :sum, "SUM" => :sum, "MIN" => :min, "MAX" => :max}.freeze
        MODE_CODES = %w[BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ BRANCH_MEMBER LEAF]
          .each_with_index.to_h.freeze
        LEAF = MODE_CODES.fetch("LEAF")

        # Hit rates are only hints, for a runtime that branches.
        define "ai.onnx.ml.TreeEnsembleRegressor" do |x, nodes_treeids: [], nodes_nodeids: [], nodes_modes: [],
          nodes_featureids: [], nodes_values: [], nodes_values_as_tensor: nil, nodes_truenodeids: [],
          nodes_falsenodeids: [], nodes_missing_value_tracks_true: [], nodes_hitrates: nil,
          nodes_hitrates_as_tensor: nil, target_treeids: [], target_nodeids: [], target_ids: [], target_weights: [],
          target_weights_as_tensor: nil, base_values: [], base_values_as_tensor: nil, n_targets: 1,
          aggregate_function: "SUM", post_transform: "NONE"|

          nodes = listed_nodes(
            nodes_modes, nodes_missing_value_tracks_true,
            trees: nodes_treeids, ids: nodes_nodeids, features: nodes_featureids,
            thresholds: nodes_values_as_tensor || nodes_values, if_true: nodes_truenodeids, if_false: nodes_falsenodeids
          )
          weights = target_weights_as_tensor || target_weights
          votes = {trees: target_treeids, ids: target_nodeids, targets: target_ids, weights:}
          scores = aggregated(x, nodes, votes, n_targets, aggregate_function)
          scores = with_offsets(scores, (base_values_as_tensor || base_values).to_a, n_targets)
          transformed(scores.cast(:float32), post_transform)
        end

        define "ai.onnx.ml.TreeEnsembleClassifier" do |x, nodes_treeids: [], nodes_nodeids: [], nodes_modes: [],
          nodes_featureids: [], nodes_values: [], nodes_values_as_tensor: nil, nodes_truenodeids: [],
          nodes_falsenodeids: [], nodes_missing_value_tracks_true: [], nodes_hitrates: nil,
          nodes_hitrates_as_tensor: nil, class_treeids: [], class_nodeids: [], class_ids: [], class_weights: [],
          class_weights_as_tensor: nil, base_values: [], base_values_as_tensor: nil, classlabels_int64s: nil,
          classlabels_strings: nil, post_transform: "NONE"|

          labels = one_list("labels", int64: classlabels_int64s, string: classlabels_strings)
          nodes = listed_nodes(
            nodes_modes, nodes_missing_value_tracks_true,
            trees: nodes_treeids, ids: nodes_nodeids, features: nodes_featureids,
            thresholds: nodes_values_as_tensor || nodes_values, if_true: nodes_truenodeids, if_false: nodes_falsenodeids
          )
          weights = (class_weights_as_tensor || class_weights).to_a
          votes = {trees: class_treeids, ids: class_nodeids, targets: class_ids, weights:}
          # Converters give two classes a single score. It is the second's, though they list it under the first.
          count = (labels.size == 2 && class_ids.all?(0)) ? 1 : labels.size
          scores = aggregated(x, nodes, votes, count, "SUM")
          scores = with_offsets(scores, (base_values_as_tensor || base_values).to_a, count).cast(:float32)
          next [best_labels(labels, scores), transformed(scores, post_transform)] unless labels.size == 2

          binary_results(scores, labels, class_ids.uniq, weights, post_transform)
        end

        # Splits and leaves are listed apart, and a child is a position among either.
        define "ai.onnx.ml.TreeEnsemble" do |x, tree_roots:, nodes_modes:, nodes_featureids:, nodes_splits:,
          nodes_truenodeids:, nodes_trueleafs:, nodes_falsenodeids:, nodes_falseleafs:, leaf_targetids:, leaf_weights:,
          nodes_missing_value_tracks_true: [], nodes_hitrates: nil, membership_values: [], n_targets: 1,
          aggregate_function: 1, post_transform: 0|

          splits = {
            comparisons: nodes_modes.to_a,
            features: nodes_featureids,
            thresholds: nodes_splits.to_a,
            if_true: child_ids(nodes_truenodeids, nodes_trueleafs),
            if_false: child_ids(nodes_falsenodeids, nodes_falseleafs),
            missing_is_true: flags_or_zeros(nodes_missing_value_tracks_true, nodes_modes.size)
          }
          leaf_ids = leaf_targetids.each_index.map { |position| leaf_id(position) }
          nodes = with_leaves(splits, tree_roots, leaf_ids).merge(members: membership_values)
          votes = {trees: [0] * leaf_ids.size, ids: leaf_ids, targets: leaf_targetids, weights: leaf_weights}
          function = named(:aggregate_function, aggregate_function, AGGREGATES.keys)
          scores = aggregated(x, nodes, votes, n_targets, function)
          transformed(scores.cast(x.dtype), named(:post_transform, post_transform, TRANSFORMS))
        end

        private

        def named(attribute, code, names)
          choose(attribute, code, names.each_with_index.to_h.invert)
        end

        def flags_or_zeros(flags, count) = flags.empty? ? [0] * count : flags

        # The older ops' lists, as `Native.pack_trees` takes them.
        def listed_nodes(modes, missing_is_true, **lists)
          comparisons = modes.map { |mode| choose(:nodes_modes, mode, MODE_CODES) }
          lists.merge(comparisons:, missing_is_true: flags_or_zeros(missing_is_true, modes.size))
        end

        # Splits keep their positions as ids, so leaves count down from -1.
        def leaf_id(position) = -1 - position

        def child_ids(positions, leaf_flags)
          raise FormatError, "its lists of nodes differ in length" unless positions.size == leaf_flags.size
          raise FormatError, "a split has the child #{positions.min}" if positions.any?(&:negative?)

          positions.zip(leaf_flags).map { |position, is_leaf| (is_leaf == 0) ? position : leaf_id(position) }
        end

        # One list of all the nodes, as if of a single tree with several roots.
        def with_leaves(splits, roots, leaf_ids)
          split_count = splits.fetch(:comparisons).size
          stray = roots.find { |root| root >= split_count }
          raise FormatError, "there is no node #{stray} to be a root" if stray
          raise FormatError, "a node has the mode #{LEAF}" if splits.fetch(:comparisons).include?(LEAF)

          lists = splits.to_h { |name, list| [name, list + [(name == :comparisons) ? LEAF : 0] * leaf_ids.size] }
          ids = (0...split_count).to_a + leaf_ids
          lists.merge(ids:, trees: [0] * ids.size, roots:)
        end

        # @return [Value] a column of float64 for each target
        def aggregated(x, nodes, votes, targets, function)
          raise FormatError, "it has #{targets} targets" unless targets.positive?

          aggregate = choose(:aggregate_function, function, AGGREGATES)
          rows = feature_rows(x)
          rows = rows.cast(:float32) unless rows.float?
          packed = Native.pack_trees(nodes, votes, targets)
          check_features(nodes, rows.dims&.last)
          scores = op(:tree_ensemble, rows, packed, targets:, aggregate:, single: rows.dtype == :float32)
          (function == "AVERAGE") ? scores / (nodes[:roots] || nodes.fetch(:trees).uniq).size : scores
        end

        # Where the file leaves the width open, each run checks it.
        def check_features(nodes, width)
          features = nodes.fetch(:features)
          return if width.nil? || features.empty? || features.max < width

          features.zip(nodes.fetch(:comparisons)) do |feature, code|
            raise FormatError, "a split reads feature #{feature} of #{width}" if feature >= width && code != LEAF
          end
        end

        # A lone score is a chance if no weight is negative and no sigmoid follows. Otherwise it is a margin.
        def binary_results(scores, labels, voted_classes, weights, transform)
          chances = transform != "LOGISTIC" && weights.none?(&:negative?)
          threshold = chances ? 0.5 : 0.0
          case voted_classes
          when [0], [] then [either_label(labels, scores > threshold), both_classes(scores, transform, chances:)]
          when [1] then [either_label(labels, scores.slice(1, 1) > threshold), transformed(scores, transform)]
          else [best_labels(labels, scores), transformed(scores, transform)]
          end
        end
      end
    end
  end
end
